"""A pytest plugin that marks the end-to-end tests, and leaves out those that need outside help."""

import os
from pathlib import Path

import pytest

from mcp_servers.sandbox.bubblewrap import Bubblewrap
from tests.support import ray_cluster


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(config, items):
    has_bubblewrap, is_offline = Bubblewrap.find(Path(__file__).parent), ray_cluster.is_offline()
    kept, left_out = [], []
    for item in items:
        if "project" in item.fixturenames:
            item.add_marker("e2e")
        if item.get_closest_marker("bubblewrap") and not has_bubblewrap:
            item.add_marker(pytest.mark.skip(reason="bubblewrap does not work here"))
        if item.get_closest_marker("offline"):
            item.add_marker(pytest.mark.filterwarnings("ignore"))  # Ray leaves files open
        (kept if _is_wanted(item, is_offline) else left_out).append(item)
    config.hook.pytest_deselected(items=left_out)
    items[:] = kept


def _is_wanted(item, is_offline):
    if item.get_closest_marker("offline") and not is_offline:
        return False
    return all(os.environ.get(mark.args[0]) for mark in item.iter_markers("needs_variable"))
