"""Recurring cards: when the next one is due, and what it is called. No I/O."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from board.cards import MAX_TITLE_CHARS, Spec
from board.ids import MAX_LENGTH

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
_SUFFIX_CHARS = len("-2000-01-01-0000")


@dataclass(frozen=True, slots=True)
class Schedule:
    id: str
    every: str
    spec: Spec
    draft: bool = False
    # Times up to this one need no card. Like all times here, it is local.
    since: datetime = datetime.min
    last_card: str | None = None

    def due(self, now: datetime) -> datetime | None:
        """The latest time that has come and has no card. Earlier ones that were missed get none."""
        from cronsim import CronSim

        latest = next(CronSim(self.every, now + timedelta(seconds=1), reverse=True), None)
        return latest if latest and latest > self.since else None

    def next_time(self, now: datetime) -> datetime | None:
        from cronsim import CronSim

        return self.due(now) or next(CronSim(self.every, now), None)

    def card_for(self, time: datetime) -> tuple[str, Spec]:
        """The id and the spec. Every clone gives a time's card the same ones."""
        is_daily_at_most = all(part.isdecimal() for part in self.every.split()[:2])
        date = f"{time:%Y-%m-%d}" if is_daily_at_most else f"{time:%Y-%m-%d %H:%M}"
        title = f"{self.spec.title[: MAX_TITLE_CHARS - 2 * _SUFFIX_CHARS]} ({date})"
        suffix = date.replace(" ", "-").replace(":", "")
        return f"{self.id[: MAX_LENGTH - _SUFFIX_CHARS]}-{suffix}", replace(self.spec, title=title)


def check_cron(line: str) -> str:
    from cronsim import CronSim, CronSimError

    line = _NICKNAMES.get(line.strip().lower(), " ".join(line.split()))
    form = "It must be a cron line of five fields, such as `0 6 * * 1` for 06:00 on Mondays"
    if len(line.split()) != 5:
        raise ValueError(form)
    try:
        CronSim(line, datetime.now())
    except (CronSimError, ValueError) as error:
        raise ValueError(f"{error}. {form}") from None
    return line
