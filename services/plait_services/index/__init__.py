"""Index: similarity search, and the last step of a link, which finds and scores the candidates."""
