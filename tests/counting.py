"""Count the trials that succeed."""

from itertools import islice


def at_least(count, trials):
    """Return whether so many are true. Once they are, the rest of a generator is not run."""
    return len(list(islice(filter(None, trials), count))) == count
