"""Answers that are words: who copies whose."""
