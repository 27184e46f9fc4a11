"""Starts the real command and a real browser, for the tests and the benchmark."""

import shutil
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


@contextmanager
def explorer(*arguments, **options):
    """Run `rlreturns explore` on a free port, and yield its process, with the printed `address` attached."""
    command = [sys.executable, "-m", "rlreturns", "explore", "--no-browser", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            process.address = process.stdout.readline().strip()
            assert process.address.startswith("http://127.0.0.1:"), "rlreturns explore did not start"
            yield process
        finally:
            process.terminate()


@contextmanager
def chromium():
    """Yield the system's Chromium, with its own background traffic turned off."""
    path = shutil.which("chromium")
    assert path, "These need chromium on PATH."
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--no-pings"]
        yield playwright.chromium.launch(executable_path=path, args=quiet)
