"""The stored system, and running it."""
