"""Classes, models and weights in one go."""
