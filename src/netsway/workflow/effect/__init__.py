"""A field study's whole job: read it, pool its effect, and carry that to another place."""
