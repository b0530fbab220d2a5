"""A spatial model over several contests, and the forecast of the next election that follows from it."""
