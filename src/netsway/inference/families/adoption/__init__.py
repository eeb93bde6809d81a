"""Inference from times of adoption. All of it works on events, never on a grid of people."""
