"""The numerical methods of logistic dynamics."""
