"""Tries the forge's token and git's login, and changes nothing there."""

from collections.abc import AsyncIterator

from board.errors import FleetError
from fleet.delivery.forges.location import Location
from fleet.delivery.pull_requests.destination import connect, no_login
from fleet.doctor import Diagnosis, Level
from fleet.git import request_branch
from fleet.runner.landing_parts import LandingParts


async def diagnose_forge(parts: LandingParts) -> AsyncIterator[Diagnosis]:
    """With no `[forge]`, the user may want no pull requests. Nothing is then a problem."""
    is_wanted = bool(parts.config.forge.model_fields_set)
    if not (is_wanted or (await parts.project.repository.settings()).remotes):
        return
    worst: Level = "problem" if is_wanted else "warning"
    try:
        location = await Location.of(parts.config.forge, parts.base)
        async with connect(location, parts.redactor) as forge:
            if not (forge and location.repository):
                if is_wanted:
                    raise no_login(location)
                return
            me, has_label = await forge.me(), bool(parts.config.forge.label)
            missing = await forge.missing_rights(parts.base.branch, for_issues=has_label)
            # An app is no collaborator. Gitea lets a reader begin a push, so a trial passes.
            may_write = location.fork or me.endswith("[bot]") or await forge.may_write(me)
        lines = [f"The token lacks {each.name}, so it cannot {each.purpose}." for each in missing]
        lines += [] if may_write else [f"{me} may not write there. Push to a fork instead."]
        branch = f"{request_branch.folder_of(me)}/doctor"
        if refusal := await location.remote.why_no_push(await parts.base.tip(), branch):
            lines.append(f"Git cannot push to {location.remote.name}:\n{refusal}")
        is_bad = refusal or any(each.is_essential for each in missing)
        level: Level = worst if is_bad else "warning" if lines else "ok"
        text = "\n".join([f"{me} on {location.repository.host}/{location.repository.path}", *lines])
    except FleetError as error:
        level, text = worst, str(error)
    yield Diagnosis("forge", level, parts.redactor.redact(text))
