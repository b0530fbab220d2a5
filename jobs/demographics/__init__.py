"""How demographic groups vote, inferred from the totals of districts or precincts."""
