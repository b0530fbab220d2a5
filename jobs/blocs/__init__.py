"""Voting blocs that move over time, after Tannen (Sixty-Six Wards)."""
