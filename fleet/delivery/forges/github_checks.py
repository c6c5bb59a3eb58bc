"""Which of a commit's checks have failed. GitHub lists every run of a check, and stays red."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

FAILED = ("FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE")
_TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Check:
    """One run of a check, or a commit status."""

    name: str
    # Empty while it is running.
    conclusion: str
    # Later runs have higher ids. For Actions, it is the job's id too.
    id: int = 0
    # The workflow, or else the app.
    source: str = ""
    # For Actions: the workflow's run, and what started it.
    run: int = 0
    event: str = ""
    description: str = ""

    @classmethod
    def of_node(cls, node: Any) -> Self:
        keys = ("title", "summary", "text", "description", "targetUrl")
        said = "\n".join(filter(None, map(node.get, keys)))
        if "context" in node:
            return cls(node["context"], node["state"], description=said)
        check = node["name"], node["conclusion"] or "", node["databaseId"]
        if run := node["checkSuite"]["workflowRun"]:
            workflow = str(run["workflow"]["databaseId"])
            return cls(*check, workflow, run["databaseId"], run["event"], said)
        return cls(*check, (node["checkSuite"]["app"] or {}).get("slug", ""), description=said)

    @classmethod
    def of_job(cls, job: Any, run: Any) -> Self:
        check = job["name"], (job["conclusion"] or "").upper(), job["id"]
        where = str(run["workflow_id"]), run["id"], run.get("event", "")
        return cls(*check, *where, job.get("html_url") or "")


def failures(checks: Sequence[Check]) -> list[Check]:
    """The failed checks that no later run has replaced."""
    # A new run replaces a job even before it has started its own, or if it names it otherwise.
    last_run = {(c.source, c.event): c.run for c in sorted(checks, key=lambda c: c.run)}
    current = sorted(
        (c for c in checks if c.run == last_run[c.source, c.event]), key=lambda c: c.id
    )
    # A push's run tests the branch, and a request's the merge. Neither clears the other's failure.
    by_event = {(c.source, c.event, c.name): c for c in current}.values()
    failed = [each for each in by_event if each.conclusion in FAILED]
    # A job that timed out counts as cancelled. So do those that a failure beside them has stopped.
    latest, stopped = {(c.source, c.name): c for c in current}.values(), {c.run for c in failed}
    cancelled = [c for c in latest if c.conclusion == "CANCELLED" and c.run not in stopped]
    return list({(c.source, c.name): c for c in cancelled + failed}.values())


def up_to_the_error(log: str) -> str:
    """A job's log without the steps that clean up."""
    before, mark, error = _TIMESTAMP.sub("", log).rpartition("##[error]")
    return before + error.partition("\n")[0] if mark else error
