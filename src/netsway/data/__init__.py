"""Observations, tables and files."""
