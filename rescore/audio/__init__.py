"""From recordings to N-best lists, with the extra `[whisper]`."""
