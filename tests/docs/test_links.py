"""Every relative link in the Markdown files leads to a file, and to a heading if it names one."""

import re
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = [*ROOT.glob("*.md"), *MANUAL, ROOT / "benchmarks/README.md"]
SOURCES = ("board", "fleet", "mcp_servers", "subagents", "benchmarks", "examples", "scripts")


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def links(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    targets = (child.attrs.get("href") or child.attrs.get("src") for child in inline)
    return [each for each in targets if each and not urlsplit(each).scheme]


def anchors(page):
    """The ids that GitHub gives to the page's headings."""
    seen = Counter()
    for opening, heading in zip(tokens(page), tokens(page)[1:], strict=False):
        if opening.type == "heading_open":
            text = "".join(child.content for child in heading.children)
            slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def resolves(link, page):
    path, _, anchor = unquote(link).partition("#")
    target = (page.parent / path).resolve() if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_link_resolves():
    broken = [
        f"{page.relative_to(ROOT)}: {link}"
        for page in PAGES
        for link in links(page)
        if not resolves(link, page)
    ]
    assert broken == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# [a.B] `c d`\n\n| x |\n|---|\n| [1](#ab-c-d) [2](#gone) |\n\n"
        "![3](gone.png) [4](page.md#ab-c-d) `[5](code.md)` [6](https://example.com)\n"
    )
    assert [link for link in links(page) if not resolves(link, page)] == ["#gone", "gone.png"]


def test_the_readme_lists_every_page():
    listed = links(ROOT / "README.md")
    assert [page.name for page in MANUAL if f"docs/{page.name}" not in listed] == []


def test_every_page_that_the_source_names_exists():
    kinds = (".py", ".toml", ".yml", ".yaml", ".js")
    files = (f for folder in SOURCES for f in (ROOT / folder).rglob("*") if f.suffix in kinds)
    broken = [
        f"{file.relative_to(ROOT)}: {link}"
        for file in files
        for link in re.findall(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?", file.read_text("utf-8"))
        if not resolves(link, ROOT / "README.md")
    ]
    assert broken == []
