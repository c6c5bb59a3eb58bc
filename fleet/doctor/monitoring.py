"""Tries `notify.urls` and the settings for traces."""

from collections.abc import AsyncIterator

from board.errors import FleetError
from fleet.config.schema import Notify
from fleet.doctor import Diagnosis
from fleet.monitoring import collector
from fleet.monitoring.messages import Message
from fleet.monitoring.services import services_of

_TEST = Message("fleet: a test", "This is where fleet will tell you when a card needs you.")


async def diagnose_monitoring(settings: Notify, *, send: bool) -> AsyncIterator[Diagnosis]:
    async for finding in _notify(settings, send=send):
        yield finding
    if collector.is_wanted():
        yield _traces()


async def _notify(settings: Notify, *, send: bool) -> AsyncIterator[Diagnosis]:
    try:
        services = services_of(settings)
    except FleetError as error:
        yield Diagnosis("notify", "problem", str(error))
        return
    if send and not services:
        yield Diagnosis("notify", "problem", "There is no address to test. Set notify.urls.")
    for service in services:
        if not send:
            yield Diagnosis("notify", "ok", f"{service.name}; --notify sends it a test")
        elif await service.send(_TEST):
            yield Diagnosis("notify", "ok", f"{service.name} took a test")
        else:
            fix = "Check the address, and that this machine can reach the service."
            yield Diagnosis("notify", "problem", f"{service.name} did not take a test. {fix}")


def _traces() -> Diagnosis:
    try:
        collector.exporter()
    except FleetError as error:
        return Diagnosis("traces", "warning", str(error))
    return Diagnosis("traces", "ok", f"runs will be sent over OTLP, as {collector.protocol()}")
