"""Random graphs and simulators."""
