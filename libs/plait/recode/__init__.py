"""Rules: how the values of a source become the values of a concept."""
