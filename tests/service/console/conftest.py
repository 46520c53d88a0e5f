from contextlib import ExitStack, closing

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.service.console.operator import PATIENCE, Operator
from tests.support.link import Link
from tests.support.programs import program
from tests.support.server import KEY

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="package")
def playwright():
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="package")
def chromium(playwright):
    with closing(playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)) as b:
        yield b


@pytest.fixture(scope="package")
def firefox(playwright):
    """The system's own, through WebDriver BiDi."""
    path = program("firefox-esr")
    with closing(playwright.firefox.launch(channel="moz-firefox", executable_path=path)) as b:
        yield b


@pytest.fixture(params=["chromium", "firefox"])
def browser(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def sign_in(browser):
    """A script's error, or a request to any other address, fails the test."""
    operators = []
    with ExitStack() as stack:

        def sign_in(server, key=KEY, **device):
            link = stack.enter_context(closing(Link(server)))
            page = stack.enter_context(closing(browser.new_context(**device))).new_page()
            operators.append(operator := Operator(page, link))
            page.goto(link.url)
            operator.present(key)
            return operator

        yield sign_in
    assert [fault for operator in operators for fault in operator.faults] == []
