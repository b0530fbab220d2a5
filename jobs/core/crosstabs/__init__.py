"""Ecological inference: the table of groups by choices, from each unit's margins."""
