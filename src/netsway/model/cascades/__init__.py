"""Cascades of adoption: walks through a network in order of time, forward and in reverse."""
