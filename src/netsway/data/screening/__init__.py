"""Answers and people that should not be taken at face value."""
