"""Everything outside fleet that follows a run: a command, chat services and a trace collector."""

import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, suppress

from board.errors import EnvironmentProblem, FleetError
from board.events import Event
from fleet.api.open_board import OpenBoard
from fleet.config.schema import Config
from fleet.formatting import escape_controls
from fleet.monitoring import collector
from fleet.runner.notify_command import notifying
from fleet.views import CardView
from mcp_servers.redaction import Redactor


class Monitors(AsyncExitStack):
    """As the block ends, each gets a moment to send what is left."""

    def __init__(self, fleet: OpenBoard, redactor: Redactor) -> None:
        super().__init__()
        self._fleet, self._redactor = fleet, redactor
        self._observers: list[Callable[[Event], Awaitable[None] | None]] = []

    async def start(self, config: Config) -> None:
        """Raises if `notify.urls` cannot be used."""
        store, checkout = self._fleet.store, self._fleet.project.checkout
        command = notifying(config.notify, store, checkout, self._complain)
        self._observers.append(await self.enter_async_context(command))
        if config.notify.urls:
            await self._start_notifier(config)
        if collector.is_wanted():
            await self._start_trace()

    async def observe(self, event: Event) -> None:
        for observer in self._observers:
            # The run reports a board that cannot be read, and its own observer must hear that.
            with suppress(FleetError):
                if work := observer(event):
                    await work

    async def _start_notifier(self, config: Config) -> None:
        from fleet.monitoring.notifier import Notifier
        from fleet.monitoring.services import services_of

        services, name = services_of(config.notify), self._fleet.project.checkout.name
        notifier = Notifier(
            services, config.notify.on, name, self._views, self._redactor, self._complain
        )
        self._observers.append(await self.enter_async_context(notifier.sending()))

    async def _start_trace(self) -> None:
        """The variables may be set for other programs, so a problem does not stop the run."""
        try:
            new_exporter = collector.exporter().load()
            from fleet.monitoring.exporter import exporting

            trace = exporting(new_exporter, self._fleet.store, self._complain)
            self._observers.append(await self.enter_async_context(trace))
        except EnvironmentProblem as problem:
            self._complain(str(problem))

    async def _views(self) -> Mapping[str, CardView]:
        return await self._fleet.views_of(await self._fleet.store.cards())

    def _complain(self, text: str) -> None:
        logging.getLogger("fleet").warning(escape_controls(self._redactor.redact(text)))
