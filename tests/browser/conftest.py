import functools
import os
from contextlib import ExitStack

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import sync_playwright

from tests.browser.detectors import Watcher
from tests.browser.figure import Figure
from tests.browser.reader import DEVICES, FIGURE_PAGES, READERS
from tools.testing.local_site import launch, serve

NO_BROWSER = (
    "no Chromium found: install `chromium-headless-shell` or `chromium` with your package "
    "manager, or run `.venv/bin/playwright install chromium`, or set CHROMIUM to its path"
)


# Not for the session: Playwright holds this thread's event loop, which notebooks need too.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        found = launch(playwright)
        if found is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(NO_BROWSER)
        yield found
        found.close()


@pytest.fixture(scope="module")
def site(browser, built_site):
    """The site's address, which ends in a sub-path."""
    with serve(built_site) as address:
        yield address


@pytest.fixture(scope="session")
def lightened(built_site, tmp_path_factory):
    """The pages with a figure, less their code, formulas and menus: they load in half the time."""
    folder = tmp_path_factory.mktemp("figures")
    (folder / "assets").symlink_to(built_site / "assets")
    for address in {a for a in FIGURE_PAGES.values() if (built_site / a / "index.html").exists()}:
        page = BeautifulSoup((built_site / address / "index.html").read_bytes(), "html.parser")
        for node in page.select(".highlight, math, picture, .md-nav"):
            node.extract()
        (folder / address).mkdir(parents=True, exist_ok=True)
        (folder / address / "index.html").write_text(str(page), encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def figure_site(browser, lightened):
    with serve(lightened) as address:
        yield address


def _context(browser, device, **options):
    return browser.new_context(**{"reduced_motion": "reduce", **DEVICES[device], **options})


@pytest.fixture
def new_page(browser):
    """`new_page(device, **options)` is a tab of its own, with animations off by default."""
    with ExitStack() as contexts:
        yield lambda device="desktop", **options: contexts.enter_context(
            _context(browser, device, **options)
        ).new_page()


@pytest.fixture(scope="module")
def tab(browser):
    """`tab(device)` is a tab that tests share, in which a page loads three times as fast."""

    @functools.cache
    def make(device):
        page = _context(browser, device).new_page()
        page.add_init_script("localStorage.clear()")  # forget the last test's theme
        return page

    return make


@pytest.fixture
def open_figure(new_page, tab, figure_site):
    """`open_figure(name, by)` is that figure on its page. Any error there fails the test.

    `fault` is a file, a piece of its text and a replacement, to serve the figure broken.
    `alone` asks for a tab that no other test will use.
    """
    site, watchers = figure_site, []

    def make(name, by="mouse", *, fault=None, alone=False):
        page = (new_page if alone or fault else tab)("phone" if by == "touch" else "desktop")
        if fault:
            file, right, wrong = fault
            address = f"{site}assets/interactive/{file}"
            source = page.request.get(address).text()
            assert right in source
            broken = {"body": source.replace(right, wrong), "content_type": "text/javascript"}
            page.route(address, lambda route: route.fulfill(**broken))
        watchers.append(Watcher(page, site))
        page.goto(site + FIGURE_PAGES[name])
        return Figure(page, name, READERS[by](page))

    yield make
    assert [problem for watcher in watchers for problem in watcher.stop()] == []
