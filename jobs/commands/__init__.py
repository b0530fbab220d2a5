"""The `electorate` commands. Each imports what it needs only once it runs, which keeps `--help` quick."""
