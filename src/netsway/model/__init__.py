"""The network, its four dynamics and its saved format."""
