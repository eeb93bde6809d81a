"""The likelihood of each kind of opinion, as Gram matrices for the search."""
