"""The network, its dynamics and its saved format."""
