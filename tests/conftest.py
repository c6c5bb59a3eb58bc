import gc
import secrets

import hypothesis
import pytest

# ruff: noqa: E402
pytest.register_assert_rewrite("tests.support")
# Imports and Textual's rendering make many objects, and by default each 700 start a collection.
gc.set_threshold(50_000, 20, 100)

from fleet.gates import turns
from subagents.admission import latency_budget
from tests.support.busy_board import _busy_original, busy  # noqa: F401
from tests.support.external import ScriptedAgent
from tests.support.lone_agent import LoneAgent
from tests.support.markers import pytest_collection_modifyitems  # noqa: F401
from tests.support.project import Scratch, isolate
from tests.support.scripted_server import ScriptedServer

# Its deadline and its check for slow data both go by the clock, so a busy machine would fail them.
hypothesis.settings.register_profile(
    "fleet",
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("fleet")


def pytest_collection_finish():
    gc.collect()
    gc.freeze()  # or each full collection would go through every module
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def _own_world(tmp_path, monkeypatch):
    isolate(tmp_path, monkeypatch)
    yield
    gc.collect()  # what a test leaves open warns now, and so does not fail a later test
    gc.freeze()  # so that the next collection has only the next test's objects to go through


@pytest.fixture
def server(monkeypatch):
    scripted = ScriptedServer()
    monkeypatch.setenv("FLEET_BASE_URL", scripted.url)
    yield scripted
    scripted.stop()
    assert not scripted.errors


@pytest.fixture
def other_server():
    scripted = ScriptedServer()
    yield scripted
    scripted.stop()
    assert not scripted.errors


@pytest.fixture
def project(tmp_path, server, monkeypatch):
    # A scripted reply takes milliseconds, so a busy machine would look like a server that has
    # slowed down. Admission would then hold back an agent that others wait for at a barrier.
    monkeypatch.setattr(latency_budget, "_TOO_SLOW", float("inf"))
    return Scratch(tmp_path / "my prójéct", server).create()


@pytest.fixture
def slow_checks(monkeypatch):
    """Every check counts as slow, so cards start early and trees are checked ahead."""
    monkeypatch.setattr(turns, "SLOW_SECONDS", 0)


@pytest.fixture
def agent(tmp_path):
    return LoneAgent(tmp_path / "checkout")


@pytest.fixture
def external_agent(project, tmp_path):
    return ScriptedAgent(project, tmp_path)


@pytest.fixture
def marker():
    """A number of seconds to sleep for, by which this test's processes can be told from others."""
    return f"600.{secrets.randbelow(10**9)}"


@pytest.fixture(params=["chat", "responses", "anthropic"])
def api(request):
    return request.param
