"""From text to word classes."""
