"""The one search over each listener's sources, and its priors."""
