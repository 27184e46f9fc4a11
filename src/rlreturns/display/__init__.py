"""Each table, figure and report, drawn once from plain arrays."""
