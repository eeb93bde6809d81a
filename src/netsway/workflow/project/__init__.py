"""A job that is put together step by step, from files in memory, and its commands."""
