"""Whether the data show influence, judged apart from any fit."""
