"""The addresses of `notify.urls`, through Apprise. An address is a secret, and is never shown."""

from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

from board.concurrency import in_daemon_thread
from board.errors import EnvironmentProblem, InvalidInput, how_to_install
from fleet.config import variables
from fleet.config.schema import Notify
from fleet.monitoring.messages import Message

if TYPE_CHECKING:
    from apprise import NotifyBase


@dataclass(frozen=True, slots=True)
class Service:
    # Such as "Slack (address 1 of notify.urls)".
    name: str
    url: str = field(repr=False)

    async def send(self, message: Message) -> bool:
        """Whether the service took it. Apprise's reasons are dropped, since some quote the URL."""
        return await in_daemon_thread(partial(self._send, message))

    def _send(self, message: Message) -> bool:
        from apprise import Apprise, NotifyFormat, NotifyType

        # A plugin that is used again sleeps between messages, which would delay the digest.
        sender = Apprise(_plugin(self.url))
        kind = NotifyType.WARNING if message.needs_person else NotifyType.INFO
        return bool(sender.notify(message.body, message.title, kind, NotifyFormat.TEXT))


def services_of(settings: Notify) -> list[Service]:
    """Raises if one could not be used. An address that expands to nothing is skipped."""
    urls = (variables.expand(url, "notify.urls").strip() for url in settings.urls)
    return [
        _service(url, f"address {place} of notify.urls") for place, url in enumerate(urls, 1) if url
    ]


def _service(url: str, place: str) -> Service:
    if not find_spec("apprise"):
        raise EnvironmentProblem(
            "notify.urls needs Apprise, and fleet is installed without it.",
            how_to_install("notify"),
        )
    if (plugin := _plugin(url)) is None:
        raise InvalidInput(
            f"Apprise cannot use {place}.",
            "Compare it with the forms at https://github.com/caronc/apprise, such as ntfy://TOPIC.",
        )
    return Service(f"{plugin.service_name} ({place})", url)


def _plugin(url: str) -> "NotifyBase | None":
    from apprise import Apprise, AppriseAsset

    # With `async_mode` it sends from a pool of threads, which Python waits for as it exits.
    asset = AppriseAsset(app_id="fleet", app_desc="fleet", async_mode=False)
    try:
        return Apprise.instantiate(url, asset)
    except ValueError:  # from `urllib.parse`
        return None
