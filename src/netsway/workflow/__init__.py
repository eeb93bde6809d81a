"""One table's whole job: read, fit, check, rank and plan."""
