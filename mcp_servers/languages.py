"""The languages that fleet can parse. Each grammar is a wheel, so nothing is ever downloaded."""

from dataclasses import dataclass
from functools import cached_property
from importlib import import_module, resources

import tree_sitter


@dataclass(frozen=True)
class Language:
    name: str
    suffixes: str
    entry: str = "language"
    # Another grammar whose tags query also applies to this language.
    extends: str | None = None

    @cached_property
    def grammar(self) -> tree_sitter.Language:
        return tree_sitter.Language(
            getattr(import_module(f"tree_sitter_{self.name}"), self.entry)()
        )

    @cached_property
    def tags(self) -> str:
        """The grammar's own query for definitions. It is empty if the grammar has none."""
        names = filter(None, [self.name, self.extends])
        files = (resources.files(f"tree_sitter_{name}") / "queries/tags.scm" for name in names)
        return "\n".join(file.read_text("utf-8") for file in files if file.is_file())

    def parse(self, source: bytes) -> tree_sitter.Node:
        return tree_sitter.Parser(self.grammar).parse(source).root_node


LANGUAGES = (
    Language("python", "py pyi"),
    Language("javascript", "js jsx mjs cjs"),
    Language("typescript", "ts mts cts", "language_typescript", extends="javascript"),
    Language("typescript", "tsx", "language_tsx", extends="javascript"),
    Language("go", "go"),
    Language("rust", "rs"),
    Language("java", "java"),
    Language("c", "c"),
    # A .h file may be C or C++, and this grammar reads both.
    Language("cpp", "h cc cpp cxx hh hpp"),
    Language("ruby", "rb"),
    Language("bash", "sh bash"),
)
_BY_SUFFIX = {suffix: each for each in LANGUAGES for suffix in each.suffixes.split()}


def language_of(path: str) -> Language | None:
    _, dot, suffix = path.rpartition(".")
    return _BY_SUFFIX.get(suffix) if dot else None
