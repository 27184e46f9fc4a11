"""How long the first visit to each view of the explorer takes. Run: python -m benchmarks.explorer_visits

Each visit has a new server and a new browser context, and is timed from the printed address until the view is drawn.
Cold visits start on an empty Numba cache. The log is a CSV file of two policies that stops in mid-episode, so that
its audit has a finding to size at each gamma.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from rlreturns.display.tables import Table
from tests.explorer.harness import chromium, explorer

LOG_DRAWN = [".findings", ".plot .legendtext", ".chart svg"]
VISITS = {
    "Return": ("return", [".pass li"]),
    "World, with its breakpoints": ("world", [".cell", ".mark"]),
    "Observed and expected": ("observed", [".tiles dd", ".even .cell"]),
    "Course, the rover": ("course?step=rover", [".stage .cell"]),
    "Your data, 2,000 steps": ("data", LOG_DRAWN, 2000),
    "Your data, 2 million steps": ("data", LOG_DRAWN, 2_000_000),
}


def write_log(path, steps):
    rng = np.random.default_rng(0)
    ends = rng.random(steps) < 1 / 200
    episode = np.cumsum(ends) - ends
    rewards = rng.normal(episode % 2 * 0.1, 1).round(4)
    policy = np.array(["ppo", "dqn"])[episode % 2]
    pl.DataFrame({"policy": policy, "episode": episode, "reward": rewards, "terminated": ends}).write_csv(path)
    return path


def visit(browser, view, drawn, logs, environment):
    """Return the seconds until the view is drawn, and with logs the seconds that another gamma then takes."""
    page = browser.new_page(viewport={"width": 1280, "height": 1100})
    page.set_default_timeout(300_000)
    with explorer(*logs, env=os.environ | environment) as server:
        start = time.perf_counter()
        page.goto(f"{server.address.split('#')[0]}#/{view}")
        for selector in drawn:
            page.wait_for_selector(selector, state="attached")
        times = [time.perf_counter() - start, None]
        if logs:
            start = time.perf_counter()
            page.get_by_label("Gamma", exact=True).fill("0.95")
            page.wait_for_selector("main:not(:has([aria-busy=true]))")
            times[1] = time.perf_counter() - start
        page.close()
    return [seconds and round(seconds, 2) for seconds in times]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run only the visits whose name has this text")
    only, rows = parser.parse_args().only, []
    with chromium() as browser, tempfile.TemporaryDirectory() as folder:
        for name, (view, drawn, *sizes) in VISITS.items():
            if only not in name:
                continue
            logs = [write_log(Path(folder, "log.csv"), steps) for steps in sizes]
            cold, _ = visit(browser, view, drawn, logs, {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)})
            rows.append([name, cold, *visit(browser, view, drawn, logs, {})])
    print(Table(["first visit", "cold, s", "warm, s", "then another gamma, s"], rows))


if __name__ == "__main__":
    main()
