import contextlib
from dataclasses import dataclass

import httpx
import pytest
import pytest_asyncio
from playwright.async_api import expect

from tests.support.browser import CHROMIUM, DESKTOP, chromium
from tests.support.project import read_until
from tests.support.scripted_server import PATIENCE


@dataclass
class Site:
    process: object
    # The address that `fleet web` printed.
    login: str

    @property
    def origin(self):
        return self.login.partition("/?")[0]

    @property
    def token(self):
        return self.login.partition("token=")[2]

    @contextlib.contextmanager
    def owner(self):
        """A client that sends what the owner's browser would."""
        headers = {"Origin": self.origin, "Authorization": f"Bearer {self.token}"}
        with httpx.Client(base_url=self.origin, headers=headers, timeout=PATIENCE) as client:
            yield client


@pytest.fixture
def serve(project):
    with contextlib.ExitStack() as stack:

        def started(*args, port=0):
            process = stack.enter_context(project.started("web", "--port", str(port), *args))
            return Site(process, read_until(process, "token=").strip())

        yield started
    project.kill_runner()


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    if not CHROMIUM:
        pytest.skip("chromium is not installed")
    expect.set_options(timeout=PATIENCE * 1000)
    async with chromium() as started:
        yield started


@pytest_asyncio.fixture(loop_scope="module")
async def visit(browser):
    """Opens a site's page. An error in a script, or a breach of the page's policy, fails a test."""
    errors = []

    def logged(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            errors.append(message.text)

    async def opened(site, device=DESKTOP):
        page = await (await browser.new_context(**device)).new_page()
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", errors.append)
        page.on("console", logged)
        await page.goto(site.login)
        await page.locator("section.repository").first.wait_for()
        return page

    yield opened
    for context in browser.contexts:
        await context.close()
    assert not errors
