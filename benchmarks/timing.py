"""Timing several contenders side by side."""

import statistics
import time


def race(contenders, *, rounds=5, seconds=0.02):
    """Return each contender's median seconds a call. They take turns, so that a slow spell falls on all alike."""
    repeats = {}
    for name, call in contenders.items():
        call()
        repeats[name] = 1
        while _mean_time(call, repeats[name]) * repeats[name] < seconds / 2:
            repeats[name] *= 2
    times = {name: [] for name in contenders}
    for turn in range(rounds):
        for name, call in contenders.items():
            if turn < 2 or times[name][0] < 0.1:
                time.sleep(0.002)  # Lets the last contender's threads stop spinning.
                times[name].append(_mean_time(call, repeats[name]))
    return {name: statistics.median(samples) for name, samples in times.items()}


def _mean_time(call, repeats):
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def print_row(*cells):
    """Print one row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    """Start a Markdown table whose columns, after the first, hold numbers."""
    print()
    print_row(*cells)
    print("|---|" + "--:|" * (len(cells) - 1))


def microseconds(seconds):
    """Format a time, or leave the cell empty if there is none."""
    return "" if seconds is None else f"{seconds * 1e6:.{1 if seconds < 1e-4 else 0}f}"
