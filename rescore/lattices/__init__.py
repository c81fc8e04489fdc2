"""Word lattices: their best paths, and their composition with language models."""
