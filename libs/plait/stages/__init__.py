"""The steps of the job, each a function from artifacts to an artifact."""
