"""Where voters stand, from every partisan race on the ballot."""
