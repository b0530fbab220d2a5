"""The national House vote and seats, forecast from generic-ballot polls."""
