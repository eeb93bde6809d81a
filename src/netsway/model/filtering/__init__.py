"""A Kalman filter for hidden opinions, with memory and time linear in the agents and ties."""
