"""One pooled effect of peers, on a known network or within groups."""
