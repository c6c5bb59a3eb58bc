"""The job behind action.yml and examples/ci/gitlab.yml. docs/ci.md lists its variables.

    ci_job.py run REPORTS        Add the cards, read the forge, and run.
    ci_job.py publish REPORTS    Push the work, write the outputs, and pass or fail the job.

They are two commands so that the second can follow a first that was cancelled or killed.
"""

import asyncio
import base64
import json
import os
import secrets
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from board.cards import Card
from board.errors import FleetError, InvalidInput
from fleet.agents.external_logins import secrets_of
from fleet.api import Fleet
from fleet.config import variables
from fleet.exit_codes import Exit
from mcp_servers.redaction import Redactor

DEFAULT_MINUTES = 150
MAX_MINUTES = 5 * 24 * 60


def run(reports: Path) -> int:
    """Records its exit code for `publish`, which judges the job."""
    code: int = Exit.INTERRUPTED
    try:
        code = _work(reports)
    except FleetError as error:
        code = _complain(error)
    finally:
        (reports / "exit-code").write_text(str(code))
    return Exit.DONE


def _work(reports: Path) -> int:
    for name in ("FLEET_EACH", "FLEET_STRICT"):
        _flag(name)  # a mistake shows now, and not after hours of work
    seconds = _minutes() * 60
    if (plan := os.environ.get("FLEET_PLAN")) and (code := _fleet("add", f"--from={plan}")):
        return code
    # One card's problem does not stop the others. The sync in `publish` reports it again.
    if (code := _fleet("sync")) not in (Exit.DONE, Exit.FAILED):
        return code
    files = f"--junit={reports / 'junit.xml'}", f"--summary={reports / 'summary.md'}"
    return _fleet("run", *files, seconds=seconds)


def publish(reports: Path) -> int:
    asyncio.run(_stop_the_run())
    # A sync comes first, so that an issue's card gets its own pull request, which closes the issue.
    each = [["pr", "--each", "--unfinished"]]
    commands = each if _flag("FLEET_EACH") else [["sync"], ["pr", "--unfinished"]]
    pushed = max(_fleet(*command) for command in commands)
    recorded = reports / "exit-code"
    ran = int(recorded.read_text()) if recorded.exists() else Exit.INTERRUPTED.value
    _report(reports, ran, asyncio.run(_save_cards(reports)))
    is_normal = ran in (Exit.WAITING, Exit.STOPPED) and not _flag("FLEET_STRICT")
    return pushed if is_normal else ran or pushed


async def _stop_the_run() -> None:
    async with Fleet.open() as fleet:
        await fleet.stop()


async def _save_cards(reports: Path) -> list[dict[str, Any]]:
    """Keep a patch of all work that is in no pull request, since the clone ends with the job."""
    async with Fleet.open() as fleet:
        config, cards = fleet.read_config(), []
        # Such work may have been held back because it has a secret.
        redactor = Redactor(variables.secrets(config))
        for view in (await fleet.cards()).values():
            cards.append(card := view.as_json())
            if external := config.external(card["agent"]):
                redactor.learn(secrets_of(external))
            if not _is_pushed(view.card) and (patch := await fleet.diff(view.id)):
                text = redactor.redact(patch) + "\n"
                (reports / f"{view.id}.patch").write_bytes(os.fsencode(text))
    (reports / "cards.json").write_text(redactor.redact(json.dumps(cards, indent=2)))
    return cards


def _is_pushed(card: Card) -> bool:
    """A card's own pull request may still have an earlier version of its work."""
    request, landing = card.request, card.landing
    is_current = request.is_joint or (request.is_open and request.matches == landing.commit)
    return landing.delivered or bool(card.is_stacked and request.url and is_current)


def _report(reports: Path, code: int, cards: list[dict[str, Any]]) -> None:
    counts = Counter(card["status"] for card in cards)
    offered = (c for c in cards if not c["delivered"] and c["pull_request_state"] in (None, "open"))
    urls = list(dict.fromkeys(filter(None, (card["pull_request"] for card in offered))))
    outputs = {
        "exit-code": code,
        "done": counts["done"],
        "failed": counts["failed"],
        "left": len(cards) - counts["done"] - counts["failed"] - counts["cancelled"],
    }
    # GitLab limits the size of its variables, so they leave out the addresses.
    dotenv = (f"FLEET_{key.upper().replace('-', '_')}={value}\n" for key, value in outputs.items())
    (reports / "outputs.env").write_text("".join(dotenv))
    lines = [f"{key}={value}\n" for key, value in outputs.items()]
    _append(os.environ.get("GITHUB_OUTPUT"), "".join(lines) + f"pull-requests={' '.join(urls)}\n")

    summary = reports / "summary.md"
    patches = [f"`{path.name}`" for path in sorted(reports.glob("*.patch"))]
    _append(summary, _listed("Pull requests", urls) + _listed("Patches in the artifact", patches))
    _append(os.environ.get("GITHUB_STEP_SUMMARY"), summary.read_text("utf-8"))


def _listed(heading: str, items: list[str]) -> str:
    return f"\n### {heading}\n\n" + "".join(f"- {item}\n" for item in items) if items else ""


def _append(path: Path | str | None, text: str) -> None:
    if path:
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(text)


def _fleet(*args: str, seconds: float | None = None) -> int:
    argv = [str(Path(sys.executable).with_name("fleet")), *args]
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, env=os.environ | git_login()) as process:
        try:
            code = process.wait(seconds)
        except subprocess.TimeoutExpired:
            print("The job's minutes are up. The next job continues the work.", flush=True)
            return Exit.STOPPED.value
        finally:
            process.terminate()  # if it is still going, it keeps its work and writes its reports
            process.wait()
    return code if code >= 0 else 128 - code


def git_login() -> dict[str, str]:
    """Variables that make git use the forge's token, which is then in no file or command line."""
    url, token = os.environ.get("FLEET_FORGE_URL"), os.environ.get("FLEET_FORGE_TOKEN")
    if not (url and token):
        return {}
    login = base64.b64encode(f"x-access-token:{token.strip()}".encode()).decode()
    env, count = {}, int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    # The empty value drops the header that actions/checkout leaves. GitHub refuses to get two.
    for number, value in enumerate(["", f"Authorization: Basic {login}"], count):
        env[f"GIT_CONFIG_KEY_{number}"] = f"http.{url.rstrip('/')}/.extraheader"
        env[f"GIT_CONFIG_VALUE_{number}"] = value
    return env | {"GIT_CONFIG_COUNT": str(count + 2)}


def _flag(name: str) -> bool:
    if (value := os.environ.get(name, "").strip().lower()) not in ("", "true", "false"):
        raise InvalidInput(f"{_named(name)} is {value!r}.", "Set it to true or false.")
    return value == "true"


def _minutes() -> float:
    value = os.environ.get("FLEET_MINUTES", "").strip() or str(DEFAULT_MINUTES)
    if not (value.replace(".", "", 1).isdecimal() and 0 < float(value) <= MAX_MINUTES):
        raise InvalidInput(
            f"{_named('FLEET_MINUTES')} is {value!r}.",
            f"Set it to a number above 0, and up to {MAX_MINUTES}.",
        )
    return float(value)


def _named(variable: str) -> str:
    return f"The input {variable.removeprefix('FLEET_').lower()} ({variable})"


def _complain(error: FleetError) -> int:
    print(f"error: {error}", flush=True)
    return Exit.for_error(error).value


@contextmanager
def _log_as_text() -> Iterator[None]:
    """GitHub obeys commands that it finds in the log, where issues and models have their say."""
    if not os.environ.get("GITHUB_ACTIONS"):
        yield
        return
    os.dup2(1, 2)  # one stream, so that every line comes between the two markers
    print(f"::stop-commands::{(marker := secrets.token_hex())}", flush=True)
    try:
        yield
    finally:
        print(f"::{marker}::", flush=True)


def main(command: str, reports: str) -> int:
    Path(reports).mkdir(parents=True, exist_ok=True)
    with _log_as_text():
        try:
            return {"run": run, "publish": publish}[command](Path(reports))
        except FleetError as error:
            return _complain(error)
        except KeyboardInterrupt:
            return Exit.INTERRUPTED


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
