"""How long the explorer takes to redraw after a slider move. Run: python -m benchmarks.explorer

Each move is timed inside Chromium, from the slider's input event, through the server and the library, to the end of
the frame that shows the new gamma. The worlds and the gammas are random, and no gamma is asked twice.
"""

import argparse
from urllib.parse import urlencode

import numpy as np

from rlreturns.display.tables import Table
from tests.explorer.harness import chromium, explorer

TIME_MOVES = """async (gammas) => {
  const slider = document.querySelector("input[type=range][name=gamma]");
  const times = [];
  for (const gamma of gammas) {
    await new Promise((resolve) => setTimeout(resolve, 30 + 20 * Math.random()));
    const drawn = new Promise((resolve) =>
      new MutationObserver((_, observer) => resolve(observer.disconnect()))
        .observe(document.querySelector(".facts"), { childList: true }));
    const start = performance.now();
    slider.value = gamma;
    slider.dispatchEvent(new Event("input", { bubbles: true }));
    await drawn;
    // A task queued from an animation frame runs once that frame's style, layout and paint are done.
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    times.push(performance.now() - start);
  }
  return times;
}"""


def random_world(side, rng, **settings):
    cells = rng.choice([".", "#", "x"], (side, side), p=[0.8, 0.12, 0.08]).astype(object)
    cells.flat[rng.choice(side * side, 6, replace=False)] = ["S", "2", "10", "10", "30", "-5"]
    return "world?" + urlencode({"map": "\n".join(map(" ".join, cells)), **settings})


def cases(rng):
    return {
        "Return, two sequences": "return",
        "World, the garden": "world",
        "World, 20 x 20": random_world(20, rng),
        "World, 20 x 20, slip 0.2": random_world(20, rng, slip=0.2, step_cost=0.05),
        "World, 20 x 20, slip 0.2, two gammas": random_world(20, rng, slip=0.2, beside="gamma"),
        "World, 20 x 20, slip 0.2, fixed policies": random_world(20, rng, slip=0.2, beside="fixed"),
        "World, 40 x 40, slip 0.2": random_world(40, rng, slip=0.2),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--moves", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="run only the cases whose name has this text")
    options = parser.parse_args()
    rng, rows = np.random.default_rng(options.seed), []
    with explorer() as server, chromium() as browser:
        for name, view in cases(rng).items():
            if options.only not in name:
                continue
            page = browser.new_page(viewport={"width": 1280, "height": 1100})
            page.goto(f"{server.address}#/{view}")
            page.wait_for_selector(".mark", state="attached", timeout=300_000)
            page.wait_for_timeout(1500)
            gammas = rng.choice(np.setdiff1d(np.arange(1, 1000), [800, 900]), options.moves, replace=False) / 1000
            times = page.evaluate(TIME_MOVES, gammas.tolist())
            rows.append([name, *np.percentile(times, [50, 95, 100]).round(1)])
            page.close()
    print(Table(["case", "median ms", "95th percentile", "slowest"], rows))


if __name__ == "__main__":
    main()
