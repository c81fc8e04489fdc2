"""Cost columns, and the tuner that weighs them."""
