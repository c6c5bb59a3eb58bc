"""Tells tests, and the settings of what runs them, by their names."""

import re

_TEST_FOLDER = re.compile(
    r"(^|/)(tests?|specs?|testdata|__(tests|snapshots|mocks|fixtures)__|[^/]+\.Tests?)/"
)
_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|tests?\.\w+)$|[._-](test|spec)\.\w+$|Tests?\.\w+$")
_SNAPSHOTS = (".snap", ".ambr", ".golden")
# Such as .github/workflows/test.yml, or spec/format.md.
_NOT_CODE = (".yml", ".yaml", ".toml", ".json", ".md", ".rst", ".txt")
_SETTINGS = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|\.coveragerc|sitecustomize\.py"
    r"|(jest|vitest|karma|ava|playwright)\.(config|conf|setup|workspace)\.\w+|\.mocharc[.\w]*"
    r"|\.taprc|\.rspec|phpunit\.xml[.\w]*|\.config/nextest\.toml"
    r"|\.?(ruff|clippy|ty)\.toml|\.flake8|\.?mypy\.ini|pyrightconfig\.json|\.golangci\.\w+"
    r"|eslint\.config\.\w+|\.eslint(rc[.\w]*|ignore))$"
)
# A line that begins a test.
TEST_START = re.compile(
    r"""^\s*(?:async\s+)?def\s+(test\w*)|^func\s+(Test\w*)"""
    r"""|^\s*(?:it|test)(?:\.\w+)?[( ]\s*["'`](.+?)["'`]"""
    r"""|^\s*(?:#\[(?:\w+::)?test\b|@(?:Parameterized)?Test\b)"""
)


def is_named_as_test(path: str) -> bool:
    """Whether it holds tests itself, going by its own name."""
    return bool(_TEST_FILE.search(path)) and not path.endswith(_NOT_CODE)


def is_test(path: str) -> bool:
    """Whether it is a test, or a test's helper, data or snapshot."""
    return is_named_as_test(path) or path.endswith(_SNAPSHOTS) or bool(_TEST_FOLDER.search(path))


def is_settings(path: str) -> bool:
    """Whether it holds only hooks or settings of a test framework, a linter or a type checker."""
    return bool(_SETTINGS.search(path))
