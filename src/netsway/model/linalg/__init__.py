"""Sparse linear algebra for flows and the long run."""
