"""The `Model` interface."""

from typing import Protocol

from subagents.messages import Reply, Request


class RequestRejected(Exception):
    """The model will not take this request, however often it is sent."""


class WindowFull(RequestRejected):
    """The conversation has outgrown the model's window."""


class LiveOutput(Protocol):
    """Where a reply, or a command's output, shows while it is still being written."""

    def add(self, text: str) -> None: ...

    def replace(self, text: str) -> None: ...

    def clear(self) -> None: ...


class NullOutput:
    """Discards the live output of a reply that no one watches."""

    def add(self, text: str) -> None:
        pass

    def replace(self, text: str) -> None:
        pass

    def clear(self) -> None:
        pass


class Meter(Protocol):
    """Counts what models use against a budget."""

    def check(self) -> None:
        """Raises once the run may spend no more."""

    def add(self, tokens: int, cost: float) -> None: ...


class NullMeter:
    """For requests that have no budget."""

    def check(self) -> None:
        pass

    def add(self, tokens: int, cost: float) -> None:
        pass


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def window(self) -> int | None:
        """How many tokens a prompt and its reply may take together, where that is known."""

    async def complete(self, request: Request, live_output: LiveOutput) -> Reply:
        """Raises `RequestRejected` if one card is affected, and a `FleetError` if all are."""
