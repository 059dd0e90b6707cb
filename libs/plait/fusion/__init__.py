"""Statistical matching: imputing in one table what only another observed."""
