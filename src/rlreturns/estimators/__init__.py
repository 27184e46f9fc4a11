"""Returns and advantages for each step of a rollout."""
