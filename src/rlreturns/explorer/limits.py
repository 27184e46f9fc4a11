"""How much the explorer takes. The page states these, and anything larger is refused with a message."""

REWARDS = 200  # in one sequence
MAP_SIDE = 40  # rows, and columns
MAGNITUDE = 1e12  # of any typed number
UPLOAD_BYTES = 200_000_000  # of one dropped file
FILES = 50  # open at a time
LOG_STEPS = 20_000_000  # in all open files together
REQUEST_BYTES = 200_000  # of a view's settings
SEED = 10**9
