"""SONAR: what a variable's description means, beside its quartiles within subgroups, then supervision."""
