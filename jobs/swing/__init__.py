"""Swing-voter scores from a stacked ensemble, after Hare and Kutsuris (2022)."""
