"""Finding every command in a shell line, so that each can be judged."""

import codecs
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_SHELLS = {"sh", "bash", "dash", "zsh", "ksh"}
# Each of these runs a command that is given somewhere in its arguments.
_WRAPPERS = {
    *("env", "sudo", "doas", "command", "builtin", "exec", "time", "timeout", "nice", "ionice"),
    *("nohup", "setsid", "stdbuf", "xargs", "find", "watch", "flock", "busybox", "coproc"),
}
_DECLARATIONS = {"declaration_command", "unset_command"}
_EXPANSIONS = {"simple_expansion", "expansion", "command_substitution", "arithmetic_expansion"}
_UNKNOWN = "\0"  # marks a word whose value only the shell will know
_HARMLESS_TARGET = re.compile(r"/dev/(null|stdout|stderr)")
_DESCRIPTOR = re.compile(r"\d+|-")
# Judging a line takes more than linear time, so its size is limited.
_MAX_WRAPPED_WORDS = 500
_MAX_NODES = 20_000
_MAX_NESTED_SCRIPTS = 20


class Unreadable(Exception):
    """The line's commands cannot be determined without running it."""


@dataclass(frozen=True, slots=True)
class Command:
    # The command as typed, without quoting. An allow rule must match this.
    text: str
    # Other commands that it may be equivalent to, such as `git push` for `env /bin/git -C x push`.
    # A deny or an ask rule may match any of these.
    equivalents: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Line:
    commands: tuple[Command, ...]
    writes_files: bool


def parse(line: str) -> Line:
    # Nested scripts count towards the limit too.
    nodes = list(islice(_nodes(line), _MAX_NODES + 1))
    if len(nodes) > _MAX_NODES:
        raise Unreadable("it is too long")
    commands = tuple(command for node in nodes if (command := _command(node)))
    return Line(commands, any(map(_writes_a_file, nodes)))


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))


def _nodes(line: str, depth: int = 0) -> Iterator[Node]:
    """Every node of the line, and of the scripts that it hands to a shell."""
    if depth > _MAX_NESTED_SCRIPTS:
        raise Unreadable("its scripts are nested too deeply")
    root = _parser().parse(line.replace("\\\n", "").encode(errors="replace")).root_node
    if root.descendant_count > _MAX_NODES:
        raise Unreadable("it is too long")
    if root.has_error:
        raise Unreadable("its syntax is not understood")
    for node in _walk(root):
        yield node
        for script in _scripts(node):
            yield from _nodes(script, depth + 1)


def _walk(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending.extend(reversed(node.children))


def _command(node: Node) -> Command | None:
    assigns = node.type == "variable_assignment" and not _is_within(
        node, {"command", *_DECLARATIONS}
    )
    if assigns or node.type in _DECLARATIONS:
        return Command(_source(node))
    if node.type != "command":
        return None
    words = _words(node)
    if not words or _UNKNOWN in words[0]:
        raise Unreadable("a command's name is computed")
    settings = [_source(child) for child in node.children if child.type == "variable_assignment"]
    equivalents = (_joined(each) for inner in _unwrapped(words) for each in _past_options(inner))
    return Command(_joined([*settings, *words]), tuple(equivalents))


def _words(command: Node) -> list[str]:
    parts = [*command.children_by_field_name("name"), *command.children_by_field_name("argument")]
    # The grammar parses arguments that follow a redirection as extra targets.
    redirects = command.parent.children_by_field_name("redirect") if command.parent else []
    for redirect in redirects:
        parts += redirect.children_by_field_name("destination")[1:]
    return [_value(part) for part in parts]


def _value(word: Node) -> str:
    source = _source(word)
    if source.startswith("$'") and source.endswith("'"):
        return codecs.decode(source[2:-1].encode(), "unicode_escape", "replace")
    bare = "".join(_source(node) for node in _walk(word) if node.type == "word")
    computed = {node.type for node in _walk(word)} & {*_EXPANSIONS, "ansi_c_string"}
    if computed or re.search(r"[*?]|\[.+\]|\{.*,.*\}", bare):
        return _UNKNOWN + source.strip('"')
    try:
        return " ".join(shlex.split(source))
    except ValueError:
        return _UNKNOWN + source


def _unwrapped(words: list[str]) -> list[list[str]]:
    """The command and every command that it might start, without their programs' folders."""
    program = words[0].rpartition("/")[2]
    only_looks_up = program == "command" and words[1:2] in (["-v"], ["-V"])
    starts = list(range(len(words) if program in _WRAPPERS and not only_looks_up else 1))
    if program == "find":
        del starts[1 : next((i for i in starts if words[i].startswith(("-exec", "-ok"))), None)]
    if len(starts) > _MAX_WRAPPED_WORDS:
        raise Unreadable(f"{program} has too many arguments")
    return [[words[start].rpartition("/")[2], *words[start + 1 :]] for start in starts]


def _past_options(words: Sequence[str]) -> Iterator[list[str]]:
    """Yield the command, and then again each time one more leading option is dropped."""
    yield list(words)
    for skipped in range(1, len(words) - 1):
        if not (words[skipped].startswith("-") or words[skipped - 1].startswith("-")):
            return
        yield [words[0], *words[skipped + 1 :]]


def _scripts(node: Node) -> Iterator[str]:
    if node.type == "heredoc_body" and "`" in _source(node) and not _is_quoted(node):
        yield from _source(node).split("`")[1::2]  # the grammar misses backticks here
    if node.type != "command" or not (words := _words(node)):
        return
    for name, *arguments in _unwrapped(words):
        if (script := _script_of(name, arguments)) is not None:
            if _UNKNOWN in script:
                raise Unreadable(f"the script that {name} would run is not written out")
            yield script


def _script_of(name: str, arguments: Sequence[str]) -> str | None:
    if name == "eval":
        return " ".join(arguments)
    if name == "trap":
        return next(iter(arguments), None)
    if name not in _SHELLS:
        return None
    for position, option in enumerate(arguments):
        if re.fullmatch(r"-[a-z]*c[a-z]*", option):
            return next((word for word in arguments[position:] if word[:1] != "-"), _UNKNOWN)
    reads_input = "-s" in arguments or all(word in ("-", "-e", "-x") for word in arguments)
    return _UNKNOWN if reads_input else None


def _writes_a_file(node: Node) -> bool:
    if node.type != "file_redirect" or not any(">" in child.type for child in node.children):
        return False
    target = node.child_by_field_name("destination")
    duplicates = any(child.type == ">&" for child in node.children)
    harmless = [_HARMLESS_TARGET, _DESCRIPTOR] if duplicates else [_HARMLESS_TARGET]
    return target is not None and not any(each.fullmatch(_source(target)) for each in harmless)


def _is_quoted(heredoc: Node) -> bool:
    siblings = heredoc.parent.children if heredoc.parent else []
    return any(node.type == "heredoc_start" and _source(node)[0] in "'\"\\" for node in siblings)


def _is_within(node: Node, types: set[str]) -> bool:
    return node.parent is not None and node.parent.type in types


def _source(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _joined(words: Sequence[str]) -> str:
    return " ".join(words).replace(_UNKNOWN, "")
