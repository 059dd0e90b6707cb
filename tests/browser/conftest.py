from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from browsers import chromium
from servers import ROOT_TOKEN

PATIENCE = 120_000  # milliseconds. Only a failure waits this long.


@pytest.fixture(scope="session")
def browser():
    expect.set_options(timeout=PATIENCE)
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser):
    """Opens an address in a browser of its own. A script error or a breach of the page's policy fails the test."""
    faults = []
    with ExitStack() as stack:

        def opened(address, **options):
            page = stack.enter_context(browser.new_context(**options)).new_page()
            page.set_default_timeout(PATIENCE)
            page.on("pageerror", faults.append)
            page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
            page.on("dialog", lambda dialog: dialog.accept())
            page.goto(address)
            return page

        yield opened
    assert not faults


@pytest.fixture
def review(unreviewed, start_server, visit):
    """Opens a screen of the synthetic studies, as a reviewer."""
    url = start_server(project_folder=str(unreviewed.path)).url

    def opened(screen, reviewer="first", **options):
        page = visit(f"{url}/review/#token={ROOT_TOKEN}&project=local&reviewer={reviewer}", **options)
        page.get_by_role("link", name=screen, exact=True).click()
        page.locator(".candidate, a.row, .history, .empty h2, .checks").first.wait_for(state="attached")
        return page

    return opened
