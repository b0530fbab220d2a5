"""The result store. docs/results.md describes its files."""
