"""The HTML report: one file that needs no network, and leads from any number to its utterances."""
