"""Learning a network from observations."""
