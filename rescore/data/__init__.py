"""N-best lists, lattices and data directories, in memory."""
