"""The guard: what an agent has read, and which of its calls the user should see first."""
