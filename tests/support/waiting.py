"""Waiting for something that announces itself in no way."""

import time

from tests.support.scripted_server import PATIENCE


def until(condition):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)  # leave the processor to what is awaited
    return value
