"""Yes/no opinions, under voter or logistic dynamics."""
