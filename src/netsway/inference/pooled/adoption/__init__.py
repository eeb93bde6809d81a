"""The pooled effect on times of adoption."""
