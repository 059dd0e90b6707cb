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


def on_screen(page):
    """The two variables of the candidate that the queue shows, as source, name, source, name."""
    return tuple(page.locator(".candidate").get_attribute("data-id").split("\t"))


def clear_queue(page, key_for):
    """Answers every candidate by keyboard. Returns how many there were."""
    answered = 0
    while page.wait_for_selector(".candidate, .empty h2").get_attribute("data-id"):
        page.keyboard.press(key_for(on_screen(page)))
        answered += 1
    return answered


def open_concept(page, words):
    page.get_by_role("link", name="Concepts", exact=True).click()
    page.get_by_label("Search the concepts").fill(words)
    page.keyboard.press("Enter")
    page.wait_for_selector(".timeline")


def downloaded(page, button, folder):
    page.get_by_role("link", name="Finish", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path
