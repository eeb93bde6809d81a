"""The source papers' own methods."""
