"""Does a test notice each changed function? This runs after a card has finished, and holds none."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tree_sitter import Node

from board.cards import Card, State, Work
from board.events import CardGraded
from board.evidence import Finding, Remaining, Severity
from fleet.gates.checks import Checks
from fleet.gates.evidence.inquiry import repeat
from fleet.gates.evidence.sides import entry_for, read, with_entries
from fleet.git.command import GitError
from fleet.git.patch import Patch
from fleet.workspaces import SetupFailed
from mcp_servers.languages import Language, language_of

# For one card's runs of the checks.
BUDGET_SECONDS = 60
_MAX_MUTANTS = 8
_FUNCTIONS = {
    *("function_definition", "function_declaration", "function_item", "function_expression"),
    *("method_definition", "method_declaration", "method", "arrow_function"),
}
_EMPTY_BODIES = {"python": b"pass", "ruby": b"nil", "go": b'{ panic("") }', "rust": b"{ todo!() }"}


@dataclass(frozen=True, slots=True)
class Mutant:
    name: str
    line: int
    is_new: bool
    # The whole file, with that function as it was, or emptied if it is new.
    source: bytes


def mutants(language: Language, old: bytes, new: bytes) -> Iterator[Mutant]:
    functions = list(_functions(language.parse(old)))
    # Several may share a name, as a getter and a setter do.
    before, unchanged = dict(functions), {(name, *_code(node)) for name, node in functions}
    for name, node in _functions(language.parse(new)):
        part, text = node, earlier.text if (earlier := before.get(name)) else None
        if (name, *_code(node)) in unchanged:
            continue
        if not text and (body := node.child_by_field_name("body")):
            part, text = body, _EMPTY_BODIES.get(language.name, b"{}")
        if text and _code(part) not in ([], [b"..."], [b"pass"], [b"{", b"}"]):
            source = new[: part.start_byte] + text + new[part.end_byte :]
            yield Mutant(name, node.start_point.row + 1, earlier is None, source)


def _functions(node: Node, scope: str = "") -> Iterator[tuple[str, Node]]:
    """The outermost ones, each named with its class or variable."""
    for child in node.named_children:
        name = ".".join(filter(None, [scope, _receiver(child), _label(child)]))
        if child.type not in _FUNCTIONS:
            yield from _functions(child, name)
        elif name:
            yield name, child


def _label(node: Node) -> str:
    fields = ("type",) if node.type == "impl_item" else ("name", "left", "key", "declarator")
    label = next(filter(None, map(node.child_by_field_name, fields)), None)
    return os.fsdecode(label.text or b"") if label else ""


def _receiver(node: Node) -> str:
    """The type of a method in Go."""
    receiver = node.child_by_field_name("receiver") if node.type in _FUNCTIONS else None
    return os.fsdecode(receiver.text or b"").split()[-1].strip("(*)") if receiver else ""


def _code(node: Node) -> list[bytes]:
    """Its tokens, without comments, docstrings and types, which no test could notice."""
    is_docstring = node.type == "expression_statement" and node.children[0].type == "string"
    if (
        "comment" in node.type
        or is_docstring
        or node.type in ("type", "type_annotation", ":", "->", ",")
    ):
        return []
    if not node.children or node.type == "string":
        return [node.text or b""]
    return [token for child in node.children for token in _code(child)]


def is_due(card: Card) -> bool:
    evidence = card.branch.evidence
    return bool(evidence and evidence.remaining) and card.state in (State.DONE, State.REVIEW)


async def complete(checks: Checks, card: Card) -> None:
    """Add what the mutants show to the card's evidence, unless it has changed in the meantime."""
    evidence = card.branch.evidence
    assert evidence and evidence.remaining
    try:
        found = await _unnoticed(checks, evidence.remaining)
    except (GitError, SetupFailed, RecursionError):
        text, path = "its functions could not be tried singly", next(iter(card.branch.files), None)
        found = [Finding("not_crossed", text, Severity.NOTE, path)]
    whole = replace(evidence, findings=(*evidence.findings, *found), remaining=None)
    async with checks.store.write() as tx:
        if (now := await tx.find(card.id)) and now.branch.evidence == evidence:
            await tx.update(now, branch=replace(now.branch, evidence=whole))
            await tx.record(CardGraded("; ".join(each.text for each in found), card=now.id))


async def _unnoticed(checks: Checks, remaining: Remaining) -> list[Finding]:
    repository, head, commands = checks.repository, remaining.head, remaining.commands
    candidates = []
    for file in (await Patch.of(repository, Work(remaining.without, head))).files:
        if file.after and (language := language_of(file.after)) and file.sections:
            old = await read(repository, remaining.without, file.before or file.after) or ""
            new = await read(repository, head, file.after) or ""
            candidates += [
                (file, each) for each in mutants(language, *map(os.fsencode, (old, new)))
            ]
    found, usual, spent = [], dict.fromkeys(commands, remaining.seconds), 0.0
    for file, mutant in candidates[:_MAX_MUTANTS]:
        if spent + remaining.seconds > BUDGET_SECONDS:
            break
        entry = await entry_for(repository, os.fsdecode(mutant.source), file.mode)
        commit = await with_entries(repository, head, {file.path: entry}, f"{mutant.name} undone")
        await checks.turns.wait_in_line()
        began, results = time.monotonic(), await checks.results(commit, commands, usual)
        spent += time.monotonic() - began
        if all(each.ok for each in results.values()):
            how = "emptied" if mutant.is_new else "put back as it was"
            text = f"no test notices if {mutant.name} is {how}"
            again = repeat(commit, " && ".join(commands))
            found.append(Finding("unnoticed", text, Severity.NOTE, file.path, mutant.line, again))
    return found
