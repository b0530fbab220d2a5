"""How each group voted, from totals by precinct: ecological inference."""
