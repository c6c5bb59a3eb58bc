"""Markdown as a tree for `markdown` in `parts.js`. HTML in it stays text, and no image loads."""

import re
from functools import lru_cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from fleet.formatting import one_line

# A string, or a tag, its attributes and its children.
Node = str | list[Any]

_MAX_CHARS = 100_000
_PLAIN_CHARS = 600
_MARKS = re.compile(r"[*_`#\[|]")
_INLINE = ("a", "code", "em", "s", "strong")
_PARSER = MarkdownIt("js-default").disable(["replacements", "smartquotes"])
_IS_WEB = re.compile("https?://", re.IGNORECASE)


@lru_cache(maxsize=512)
def rendered(text: str | None) -> list[Node]:
    if not text:
        return []
    try:
        if len(text) <= _MAX_CHARS:
            return _children(SyntaxTreeNode(_PARSER.parse(text)))
    except RecursionError:
        pass
    return [["pre", {}, text]]


@lru_cache(maxsize=4096)
def plain(text: str | None) -> str:
    """Its start, on one line and with no marks."""
    start = (text or "")[:_PLAIN_CHARS]
    return one_line(_text(rendered(start)) if _MARKS.search(start) else start, _PLAIN_CHARS // 2)


def _text(nodes: list[Node]) -> str:
    return "".join(
        node if isinstance(node, str) else _text(node[2:]) + ("" if node[0] in _INLINE else " ")
        for node in nodes
    )


def _children(parent: SyntaxTreeNode) -> list[Node]:
    return [each for child in parent.children for each in _nodes(child)]


def _nodes(node: SyntaxTreeNode) -> list[Node]:
    match node.type:
        case "text" | "text_special":
            return [node.content]
        case "softbreak" | "hardbreak":
            return [["br", {}]]
        case "code_inline":
            return [["code", {}, node.content]]
        case "fence" | "code_block":
            return [["pre", {}, node.content.removesuffix("\n")]]
        case "link" | "image":
            return _link(str(node.attrs.get("href", node.attrs.get("src"))), _children(node))
        case "heading":  # the page has its own outline
            return [["p", {"class": "md-heading"}, *_children(node)]]
        case "ordered_list":
            return [["ol", {"start": node.attrs.get("start", 1)}, *_children(node)]]
    is_bare = node.type == "inline" or node.hidden
    return _children(node) if is_bare else [[node.tag, {}, *_children(node)]]


def _link(address: str, label: list[Node]) -> list[Node]:
    if not _IS_WEB.match(address):
        return [*label, f" ({address})"]
    attributes = {"href": address, "title": address, "rel": "noreferrer", "target": "_blank"}
    return [["a", attributes, *(label or [address])]]
