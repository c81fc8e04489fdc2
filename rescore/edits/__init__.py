"""Correcting spans of the chosen hypothesis."""
