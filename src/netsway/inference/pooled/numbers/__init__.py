"""The pooled effect on numbers, ordered answers and yes or no."""
