"""Constants that the kernels and the other tests of change share."""

MOST_CORRELATION = 0.99  # Of successive errors. At 1, no number of steps would tell anything.
SUSPECT, SURE = 6.0, 8.0  # Nats of evidence for a closer look, and for a change.
