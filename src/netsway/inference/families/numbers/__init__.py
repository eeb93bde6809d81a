"""Opinions that are numbers or ordered answers, under consensus or degroot dynamics."""
