"""Published returns to a precincts table."""
