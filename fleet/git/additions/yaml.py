"""The entries of a YAML file: the keys of its mappings, and the items of sorted sequences."""

from collections.abc import Iterator, Sequence

import yaml

from fleet.git.additions.entry import Entry, Scope, if_sorted, key, with_comments


def outline(text: str) -> Iterator[Entry]:
    lines = text.split("\n")
    if len(text.splitlines()) > len(lines):
        raise ValueError("the parser would count other lines")
    try:
        documents = list(yaml.compose_all(text, yaml.SafeLoader))
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from error
    for number, node in enumerate(documents):
        end = node.end_mark.line + bool(node.end_mark.column)
        yield from _entries(node, (str(number),), lines, end)


def _entries(node: yaml.Node, scope: Scope, lines: Sequence[str], end: int) -> Iterator[Entry]:
    """A mapping in a sequence is left alone, since such a sequence is usually one of steps."""
    if not isinstance(node, yaml.CollectionNode) or node.flow_style:
        return
    if isinstance(node, yaml.SequenceNode):
        items = [
            key(scope, item.value, with_comments(lines, range(row, row + 1)))
            for item in node.value
            if isinstance(item, yaml.ScalarNode)
            and node.start_mark.line <= (row := item.start_mark.line) == item.end_mark.line
        ]
        is_whole = len(items) == len(node.value) and not any(" " in item.name for item in items)
        yield from if_sorted(items, is_whole=is_whole)
        return
    stops = [*(name.start_mark.line for name, _ in node.value[1:]), end]
    for (name, value), stop in zip(node.value, stops, strict=True):
        mark = name.start_mark
        if not isinstance(name, yaml.ScalarNode) or stop <= mark.line or name.value == "<<":
            continue
        while _is_between_keys(lines[stop - 1], mark.column):
            stop -= 1
        yield key(scope, name.value, with_comments(lines, range(mark.line, stop)))
        if value.start_mark.index > mark.index:  # an alias has the position of its anchor
            yield from _entries(value, (*scope, name.value), lines, stop)


def _is_between_keys(line: str, column: int) -> bool:
    return not line.strip() or line[: column + 1].lstrip().startswith("#")
