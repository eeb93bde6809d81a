"""When a network changes, in a table or a stream."""
