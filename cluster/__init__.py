"""The service: connecting, fan-out and the result store. It knows nothing about elections."""
