"""The models and the job that fits them. Notebooks start from `electorate.jobs.api`."""
