"""The whole job in a browser, served on this machine alone."""
