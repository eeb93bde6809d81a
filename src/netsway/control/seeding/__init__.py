"""Whom to seed, where adoption is never undone."""
