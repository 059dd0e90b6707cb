"""A real Chromium, and `plait review` as a user starts it."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

# Nothing but loopback resolves, so a page that needed the network would fail.
_OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-gpu", "--disable-quic"]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which(os.environ.get("CHROMIUM", "chromium"))):
        raise RuntimeError("Chromium is not on PATH. Run make test-browser, or name the program in CHROMIUM.")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=_OFFLINE) as browser:
        yield browser


@contextmanager
def plait_review(folder, *options):
    """Yields the address that the command prints."""
    command = [sys.executable, "-m", "plait", "review", "-p", str(folder), "--no-browser", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[0] for line in server.stdout if (found := re.search(r"http://\S+", line)))
        finally:
            server.terminate()
