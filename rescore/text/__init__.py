"""Text as tokens, and the one alignment."""
