"""Result tables to one HTML page."""
