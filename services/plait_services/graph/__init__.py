"""Graph: builds the variable graphs that a link trains on."""
