"""Plans, their bounds, and the closed loop."""
