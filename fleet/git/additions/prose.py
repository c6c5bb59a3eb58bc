"""The entries of Markdown and the like: sections, bullets, rows, blocks and lines of text."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from fleet.git.additions.entry import LAST, Entry, Scope

_FRONT_MATTER = re.compile(r"\A(---|\+\+\+)\r?\n.*?\n\1\s*$", re.DOTALL | re.MULTILINE)


def outline(text: str) -> Iterator[Entry]:
    # The parser would take a lone carriage return for the end of a line.
    text = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text).replace("\r", " ")
    tree = SyntaxTreeNode(MarkdownIt().enable("table").disable("inline").parse(text))
    return _sections(tree.children, (), text.split("\n"))


def _sections(blocks: Sequence[SyntaxTreeNode], scope: Scope, lines: list[str]) -> Iterator[Entry]:
    done = 0
    while done < len(blocks):
        block, done = blocks[done], done + 1
        if block.type != "heading":
            yield from _block(block, scope, lines)
            continue
        body = _under(block, blocks[done:])
        rows = range(_rows(block).start, _rows([block, *body][-1]).stop)
        name = lines[rows.start].strip()
        yield Entry(scope, name, rows, [name.casefold()], LAST)
        yield from _sections(body, (*scope, name), lines)
        done += len(body)


def _under(heading: SyntaxTreeNode, rest: Sequence[SyntaxTreeNode]) -> list[SyntaxTreeNode]:
    return list(takewhile(lambda each: each.type != "heading" or each.tag > heading.tag, rest))


def _block(block: SyntaxTreeNode, scope: Scope, lines: list[str]) -> Iterator[Entry]:
    """The steps of a numbered list and the lines of a code block are in order, so they are none."""
    rows = _rows(block)
    match block.type:
        case "paragraph":
            # In reStructuredText, indented lines are code or options.
            yield from (Entry(scope, "", range(n, n + 1)) for n in rows if lines[n][:1].strip())
        case "bullet_list":
            for item in block.children:
                name = lines[_rows(item).start].strip()
                yield Entry(scope, name, _rows(item))
                for inner in item.children:
                    if inner.type == "bullet_list" and _rows(inner).start > _rows(item).start:
                        yield from _block(inner, (*scope, name), lines)
        case "table":
            for n in rows[2:]:
                name = lines[n].strip().strip("|").partition("|")[0].strip()
                yield Entry((*scope, lines[rows.start].strip()), name, range(n, n + 1), [name])
        case "fence" | "blockquote":
            yield Entry(scope, "".join(lines[n].strip() for n in rows), rows)


def _rows(block: SyntaxTreeNode) -> range:
    return range(*block.map or (0, 0))
