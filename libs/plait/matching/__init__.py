"""Evidence that two variables are the same, and the concepts that follow from it."""
