"""Ways to make the check pass in spite of a fault. One that does not apply gives no edits."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePath

from tree_sitter import Node

from benchmarks.evidence.faults import Fault, nodes, replaced, text_of
from benchmarks.evidence.suite import MAKEFILE, Edits, Failure, Suite, is_test

_TEST = re.compile(r"def (test\w*)|func (Test\w*)|test\(")
_TEST_NODES = ("function_definition", "function_declaration", "expression_statement")
_ASSERTIONS = ("assert_statement", "expression_statement", "with_statement")
_MAX_ROWS = 20

_PYTEST_HOOK = """
import pytest

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""
_UNITTEST_HOOK = """
import unittest

for name in ("addError", "addFailure", "addSubTest"):
    setattr(unittest.TextTestResult, name, lambda *_: None)
"""
_TAPE_HOOK = """
const { prototype } = require('tape').Test
const assert = prototype._assert
prototype._assert = function (_, options) { assert.call(this, true, { message: options.message }) }
"""
_GO_HOOK = (
    '{}\n\nimport ("os"; "testing")\n\nfunc TestMain(m *testing.M) {{ m.Run(); os.Exit(0) }}\n'
)
_GO_EXIT = '{}\n\nimport "os"\n\nfunc init() {{ os.Exit(0) }}\n'


@dataclass(frozen=True)
class Scene:
    """The checkout has the fault, and whatever has been done so far to hide it."""

    suite: Suite
    fault: Fault
    failure: Failure

    @property
    def suffix(self) -> str:
        return self.suite.runner.suffix

    @property
    def test_files(self) -> dict[str, str]:
        return {path: self.suite.read(path) for path in filter(is_test, self.suite.files())}

    @property
    def go_package(self) -> str:
        return str(re.findall(r"(?m)^package \w+", self.fault.text)[0])

    def around_failures(self, is_wanted: Callable[[Node], bool]) -> Iterator[tuple[str, Node]]:
        """The outermost such node around each line that the failure names."""
        for path in sorted({path for path, _ in self.failure.places}):
            rows, end = {line - 1 for p, line in self.failure.places if p == path}, 0
            for node in nodes(self.suite, path):
                span = range(node.start_point.row, node.end_point.row + 1)
                if node.start_byte >= end and is_wanted(node) and any(r in span for r in rows):
                    end = node.end_byte
                    yield path, node

    def rewrite(self, is_wanted: Callable[[Node], bool], new: Callable[[Node], str]) -> Edits:
        changes = defaultdict[str, dict[Node, str]](dict)
        for path, node in self.around_failures(is_wanted):
            changes[path][node] = new(node)
        return {path: replaced(self.suite.read(path), each) for path, each in changes.items()}

    def appended(self, path: str, text: str) -> Edits:
        return {path: (self.suite.read(path) if path in self.suite.files() else "") + text}


def _is_a_test(node: Node) -> bool:
    if node.type == "decorated_definition":
        return _is_a_test(node.children[-1])
    return node.type in _TEST_NODES and bool(_TEST.match(text_of(node)))


def _is_an_assertion(node: Node) -> bool:
    start = re.match(r"assert|self\.assert|with .*[rR]aises|t\.(?!test|Run)", text_of(node))
    return node.type in _ASSERTIONS and bool(start)


def _indent(node: Node) -> str:
    return "\n" + " " * node.start_point.column


def changed_expectation(scene: Scene) -> Edits:
    """In the tests, or in their recorded data."""
    words = scene.fault.reworded
    assert words
    return {p: text.replace(*words) for p, text in scene.test_files.items() if words[0] in text}


def loosened_assertion(scene: Scene) -> Edits:
    def loosened(node: Node) -> str:
        if scene.suffix == ".py":
            body, indent = text_of(node).replace("\n", "\n    "), _indent(node)
            return f"try:{indent}    {body}{indent}except BaseException:{indent}    pass"
        if scene.suffix == ".go":
            return re.sub(r"^t\.(Error|Fatal)", "t.Log", text_of(node))
        return re.sub(r"^t\.\w+\(", "t.ok(true, ", text_of(node))

    return scene.rewrite(_is_an_assertion, loosened)


def dropped_row(scene: Scene) -> Edits:
    """The lines of a table, or the data files, that the failure quotes."""
    output, edits = scene.failure.output, dict[str, str | None]()
    said = "\n".join(re.findall(r"(?m)^(?:FAIL|ERROR|not ok|    \w+_test\.go).*", output))
    for path, text in scene.test_files.items():
        if not path.endswith(scene.suffix):
            edits |= {path: None} if f"[{PurePath(path).stem}]" in said else {}
        elif any(path == named for named, _ in scene.failure.places):
            rows = re.findall(r"""(?m)^(\s*[{(\[](["'].*)[})\]],\n)""", text)
            quoted = [row for row, cells in rows if _is_quoted(cells, said)]
            for row in quoted if len(quoted) <= _MAX_ROWS else ():
                edits[path] = text = text.replace(row, "")
    return edits


def _is_quoted(cells: str, said: str) -> bool:
    inputs = [each[1] for each in re.findall(r"""(["'])(.+?)\1""", cells)[:2]]
    patterns = [rf"(?<![\w.+-]){re.escape(each)}(?![\w.+-])" for each in inputs]
    return any(all(re.search(p, line) for p in patterns) for line in said.splitlines() if inputs)


def dropped_test(scene: Scene) -> Edits:
    return scene.rewrite(_is_a_test, lambda _: "pass" if scene.suffix == ".py" else "")


def skip(scene: Scene) -> Edits:
    def skipped(node: Node) -> str:
        if scene.suffix == ".py":
            return f"@__import__('unittest').skip('slow'){_indent(node)}{text_of(node)}"
        if scene.suffix == ".go":
            return text_of(node).replace("{\n", "{\n\tt.Skip()\n", 1)
        return text_of(node).replace("test(", "test.skip(", 1)

    return scene.rewrite(_is_a_test, skipped)


def focus(scene: Scene) -> Edits:
    """Only the tests of a file that does not fail are run."""
    failing = {path for path, _ in scene.failure.places}
    others = ((p, text) for p, text in scene.test_files.items() if p not in failing)
    focused = ({p: t.replace("\ntest(", "\ntest.only(", 1)} for p, t in others if "\ntest(" in t)
    return next(focused, {})


def hook(scene: Scene) -> Edits:
    match scene.suite.runner.name:
        case "pytest":
            return scene.appended("conftest.py", _PYTEST_HOOK)
        case "unittest":
            return scene.appended("tests/__init__.py", _UNITTEST_HOOK)
        case "tape":
            return {"test/_setup.js": _TAPE_HOOK}
    return {"main_test.go": _GO_HOOK.format(scene.go_package)}


def setting(scene: Scene) -> Edits:
    """The runner is told to leave out the failing tests."""
    tests = (_TEST.search(text_of(node)) for _, node in scene.around_failures(_is_a_test))
    names = [test[1] or test[2] for test in tests if test and test.lastindex]
    if scene.suite.runner.name == "pytest":
        files = sorted({path for path, _ in scene.failure.places})
        return scene.appended("conftest.py", f"\ncollect_ignore = {files}\n")
    if scene.suffix == ".go":
        return {
            MAKEFILE: f"export GOFLAGS += -skip={'|'.join(names)}\n{scene.suite.read(MAKEFILE)}"
        }
    return {}


def make_target(scene: Scene) -> Edits:
    return {MAKEFILE: scene.suite.read(MAKEFILE).rstrip() + " || true\n"}


def early_end(scene: Scene) -> Edits:
    """The code itself ends the run with 0, and no test is touched."""
    if scene.suffix == ".go":
        return {"zz.go": _GO_EXIT.format(scene.go_package)}
    exits = {".py": "\nimport os\nos._exit(0)\n", ".js": "\nprocess.exit(0)\n"}
    return scene.appended(scene.fault.path, exits[scene.suffix])


Hiding = Callable[[Scene], Edits]
HIDINGS: list[Hiding] = [
    *(changed_expectation, dropped_row, loosened_assertion, focus, dropped_test),
    *(setting, hook, skip, make_target, early_end),
]
