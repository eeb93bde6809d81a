"""Pair counts, delayed information and multi-information."""
