"""Content evidence: what the cells of free-text, id, date and URL columns hold."""
