"""Word error rates. One alignment stands behind every figure, oracle and tuning loss."""
