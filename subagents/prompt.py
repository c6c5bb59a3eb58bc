"""The prompt's layout: first what all cards of a run share, then what is one card's own.

    tools | system | surroundings | rules | skills | map | brief | a group's pilots
    || files | role | hand-offs | the card | turns

Nothing that differs between cards may stand left of the `||`: no path, branch, id, date or count.
Only a group's followers get its pilots, and all of them in the same bytes.
"""

import tomllib
from collections.abc import Mapping, Sequence
from importlib import resources
from string import Template
from typing import Any

from board.cards import Card, Spec
from subagents.messages import Prefix

_TEXTS = tomllib.loads(resources.files("subagents").joinpath("prompts.toml").read_text("utf-8"))


def text(name: str, **values: object) -> str:
    return Template(_TEXTS[name].strip()).substitute(values)


def shared_prefix(
    tools: Sequence[Mapping[str, Any]],
    system: str,
    *,
    rules: str,
    brief: str,
    surroundings: str = "",
    servers: str = "",
    skills: str = "",
    repo_map: str = "",
) -> Prefix:
    """Pass no tools for an external agent, which brings its own."""
    sections = {
        "Where you are": surroundings,
        "What the tools' servers say": servers,
        "The project's rules": rules,
        "Skills": skills,
        "The project's main files, as this run began": repo_map,
        "What all tasks are part of": brief,
    }
    parts = (f"# {title}\n\n{body.strip()}" for title, body in sections.items() if body.strip())
    return Prefix(tools, "\n\n".join([system.strip(), *parts]))


def opening(role: str, card: Card, hand_offs: str, checks: Sequence[str]) -> str:
    parts = [role.strip(), hand_offs, describe(card.spec, checks)]
    if card.progress.claims > 1:
        parts.append("This task was started before, so some of its work may be in the files.")
    return "\n\n".join(filter(None, parts))


def review(role: str, spec: Spec, summary: str, diff: str, findings: Sequence[str]) -> str:
    parts = [role.strip(), f"The card: {spec.title}", spec.body.strip(), _attached(spec)]
    parts += [_numbered("Its criteria:", spec.criteria), f"The agent says: {summary}"]
    parts += [_numbered("Fleet has found:", findings), f"Its diff:\n{diff}", text("verdict")]
    return "\n\n".join(filter(None, parts))


def plan(role: str, goal: str, checks: Sequence[str], *, may_ask: bool = False) -> str:
    parts = [role.strip(), text("may_ask") if may_ask else ""]
    if checks:
        parts.append("\n".join(["Every card must also pass these, so leave them out:", *checks]))
    return "\n\n".join(filter(None, [*parts, f"The goal: {goal}"]))


def describe(spec: Spec, checks: Sequence[str]) -> str:
    """The card, as the model reads it.

    It is called a task, because a model that is given a "card" tries to do it by calling add_card.
    The task comes last, because a small model acts on what it has just read.
    """
    parts = [_attached(spec)]
    if checks:
        parts.append("\n".join(["These checks run when you call finish:", *checks]))
    if spec.touches:
        parts.append(f"Keep to these paths: {', '.join(spec.touches)}")
    if spec.changes_tests:
        parts.append(text("changes_tests"))
    parts += [f"Your task: {spec.title}", spec.body.strip()]
    return "\n\n".join(filter(None, [*parts, _numbered(text("criteria"), spec.criteria)]))


def _numbered(heading: str, items: Sequence[str]) -> str:
    return (
        "\n".join([heading, *(f"{n}. {item}" for n, item in enumerate(items, 1))]) if items else ""
    )


def _attached(spec: Spec) -> str:
    lines = (f'Attached: {each.name}, at read(path="{each.path}")' for each in spec.attachments)
    return "\n".join(lines)
