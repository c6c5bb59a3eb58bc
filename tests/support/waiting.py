"""Waiting for something that announces itself in no way."""

import time

from tests.support.scripted_server import PATIENCE


def until(condition):
    """Returns the condition's first true value."""
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < PATIENCE, "it never happened"
        time.sleep(min(0.01 + waited / 4, 0.25))  # leave the processor to what is awaited
    return value
