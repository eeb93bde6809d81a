"""Influence, communities, changes, reduction and validation."""
