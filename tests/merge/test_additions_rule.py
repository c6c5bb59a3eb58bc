"""Each case is a text with `@` where the two sides differ, and what each puts there."""

import random

import pytest

from fleet.git.additions.conflicted import Conflicted
from fleet.git.additions.rule import merge_additions


def merged(path, text, ours, theirs, base="", **facts):
    sides = (text.replace("@", each) for each in (base, ours, theirs))
    return merge_additions(Conflicted(path, *sides, **facts))


def function(name):
    return f"\n\ndef {name}():\n    x = 1\n\n    return x\n"


IN_ORDER = {
    "import": ("a.py", "import os\n@\nprint(os)\n", "import re\n", "import sys\n"),
    "import at the top": ("a.py", "@import os\n", "import abc\n", "import ast\n"),
    "import under a shebang": ("a.py", "#!/bin/py\n@import os\n", "import abc\n", "import ast\n"),
    "from one module": ("a.py", "import os\n@", "from a import b\n", "from a import c\n"),
    "imported name": ("a.py", "from a import (\n    b,\n@)\n", "    c,\n", "    d,\n"),
    "function": ("a.py", "X = 1\n@", function("b"), function("a")),
    "function between others": ("a.py", f"X = 1\n@{function('z')}", function("b"), function("a")),
    "constant": ("a.py", "X = 1\n@", "# Why.\nB = 1\n", "A: int = 2  # so\n"),
    "method": ("a.py", "class A:\n    x = 1\n@", "\n    def b(s): ...\n", "\n    def a(s): ...\n"),
    "dict key": ("a.py", "T = {\n    'z': 1,\n@}\n", "    'a': f(\n    ),\n", "    'b': 2,\n"),
    "sorted list": ("a.py", "L = [\n    'a',\n    'b',\n@]\n", "    'c',\n", "    'd',\n"),
    "js import": (
        "a.js",
        "import a from 'a';\n@",
        "import b from 'b';\n",
        "import {c} from 'c';\n",
    ),
    "js export": (
        "a.ts",
        "export * from 'a';\n@",
        "export * from 'b';\n",
        "export {c} from 'c';\n",
    ),
    "ts definition": (
        "a.tsx",
        "const z = 1;\n@",
        "\n/**\n * B\n */\nexport function b() {\n}\n",
        "\n/**\n * A\n */\nexport interface A {\n}\n",
    ),
    "js key": ("a.js", "export default {\n  z: 1,\n@};\n", "  a: () => 1,\n", "  b,\n"),
    "go import": ("a.go", 'package a\n\nimport (\n\t"fmt"\n@)\n', '\t"io"\n', '\t"os"\n'),
    "go function": (
        "a.go",
        "package a\n@",
        "\n// F is one.\nfunc (b *B) F() {\n}\n",
        "\nfunc (a A) F() {\n}\n",
    ),
    "go key": ("a.go", "package a\nvar m = map[T]T{\n@}\n", '\t"a": 1,\n', '\t"b": 2,\n'),
    "rust use": ("a.rs", "use a::A;\n@\nfn f() {}\n", "use b::{B, C};\n", "use d::D as E;\n"),
    "rust module": ("a.rs", "mod a;\n@", "pub mod b;\n", "mod c;\n"),
    "rust test": (
        "a.rs",
        "mod tests {\n    use a::A;\n@}\n",
        "\n    /// B.\n    #[test]\n    fn b() {\n    }\n",
        "\n    #[test]\n    fn a() {\n    }\n",
    ),
    "go module": ("go.mod", "module m\nrequire (\n@)\n", "\ta.io/a v1.0.0\n", "\ta.io/b v1.0.0\n"),
    "toml key": ("a.toml", "[a]\nz = 1\n@\n[b]\n", "m = '''\n[x]\n'''\n", "n = [\n  1,\n]\n"),
    "toml table": ("a.toml", "[a]\nz = 1\n@", "\n[c]\nz = 1\n", "\n# Why.\n[b]\nz = 1\n"),
    "toml dependency": ("a.toml", 'dependencies = [\n  "z",\n@]\n', '  "a>1",\n', '  "b",\n'),
    "json first key": ("a.json", '{\n@  "z": 1\n}\n', '  "a": {\n  },\n', '  "b": {\n  },\n'),
    "yaml key": ("a.yml", "a:\n  z: 1\n@b: 2\n", "  m:\n    - x\n", "  n: |\n    # text\n"),
    "yaml last key": ("a.yml", "a: &x\n  z: 1\nb: *x\n@", "c: 1\n", "# Why.\nd: 1\n"),
    "yaml sorted list": ("a.yml", "a:\n- a\n- b\n@", "- c\n", "- d\n"),
    "requirement": ("requirements-dev.txt", "-r a.txt\nz\n@", "a>=1\n", "b[c]==2  # why\n"),
    "first bullet": ("CHANGES.md", "## New\n\n@- z\n", "- b\n  more\n", "- a\n"),
    "last bullet": ("CHANGES", "New\n- z\n@", "- b\n", "- a\n"),
    "inner bullet": ("a.md", "- z\n  - y\n@- x\n", "  - b\n", "  - a\n"),
    "lines of prose": ("a.md", "One.\n@", "Three\nand four.\n", "Two.\n"),
    "section": ("a.md", "# A\n@", "\n## C\n\n```\nx\n```\n", "\n## B\n\n```\nx\n```\n"),
    "row": ("a.md", "| A | B |\n|---|---|\n@", "| b | 1 |\n", "| a | 1 |\n"),
}

REORDERED = {
    "imports": ("a.py", "import abc\n@", "import sys\n", "import re\n"),
    "import and from": ("a.py", "import abc\n@", "from a import b\n", "import re\n"),
    "groups of imports": ("a.py", "import abc\n@", "\nimport attrs\n", "import sys\n"),
    "function and import": ("a.py", "import abc\n@", function("a"), "import re\n"),
    "sorted list": ("a.js", "const l = [\n  'a',\n  'b',\n@];\n", "  'd',\n", "  'c',\n"),
    "table and key": ("a.toml", "[a]\nz = 1\n@", "\n[b]\nz = 1\n", "y = 1\n"),
    "outer and inner key": ("a.yml", "a:\n  z: 1\n@", "b: 1\n", "  y: 1\n"),
    "section and bullet": ("a.md", "## A\n\n- z\n@", "\n## B\n\n- y\n", "- a\n"),
}

REFUSED = {
    "one function": ("a.py", "X = 1\n@", "def a(): return 1\n", "def a(): return 2\n"),
    "one imported name": ("a.py", "import os\n@", "from a import x\n", "from b import y as x\n"),
    "import and class": ("a.py", "import os\n@", "from a import X\n", "class X: ...\n"),
    "in a function": ("a.py", "def f():\n    x = 1\n@", "    a = 1\n", "    b = 2\n"),
    "imports in a function": ("a.py", "def f():\n@    ...\n", "    import a\n", "    import b\n"),
    "keys in a function": ("a.js", "const f = () => ({\n@});\n", "  a: 1,\n", "  b: 2,\n"),
    "statements": ("a.py", "import os\n@", "a()\n", "b()\n"),
    "a name bound again": ("a.py", "x = 1\n@", "x = x + 1\n", "y = x * 2\n"),
    "under a condition": ("a.py", "if x:\n    y = 1\n@", "    a = 1\n", "    b = 1\n"),
    "fields": ("a.py", "class A:\n    x: int\n@", "    a: int\n", "    b: int\n"),
    "a star import": ("a.py", "import os\n@", "from a import *\n", "import b\n"),
    "in a string": ("a.py", 'X = """\n@"""\n', "import a\n", "import b\n"),
    "an unsorted list": ("a.py", "L = [\n    'z',\n    'a',\n@]\n", "    'b',\n", "    'c',\n"),
    "a short list": ("a.py", "L = [\n    'a',\n@]\n", "    'b',\n", "    'c',\n"),
    "arguments": ("a.py", "f(\n    a,\n    b,\n@)\n", "    c,\n", "    d,\n"),
    "a lost comma": ("a.py", "L = [\n 'a',\n 'b',\n@]\n", " 'c'  # x\n", " 'd'  # y\n"),
    "broken code": ("a.py", "def (:\n@", "import a\n", "import b\n"),
    "imports for effect": ("a.js", "import 'z.css';\n@", "import 'a.css';\n", "import 'b.css';\n"),
    "two defaults": ("a.js", "let z;\n@", "export default a;\n", "export default class B {}\n"),
    "one js name": ("a.js", "let z;\n@", "const { a } = b;\n", "export function a() {}\n"),
    "ts enum": ("a.ts", "enum E {\n  Z,\n@}\n", "  A,\n", "  B,\n"),
    "iota": ("a.go", "package a\nconst (\n\tZ = iota\n@)\n", "\tA\n", "\tB\n"),
    "one go package": ("a.go", "package a\nimport (\n@)\n", '\t"a/rand"\n', '\t"b/rand"\n'),
    "go statements": ("a.go", "package a\nfunc f() {\n@}\n", "\tvar a int\n", "\tvar b int\n"),
    "rust enum": ("a.rs", "enum E {\n    Z,\n@}\n", "    A,\n", "    B,\n"),
    "one rust name": ("a.rs", "mod z;\n@", "use a::{B, X};\n", "struct X;\n"),
    "under an attribute": ("a.rs", "#[cfg(x)]\n@mod z;\n", "mod a;\n", "mod b;\n"),
    "one go module": ("go.mod", "require (\n@)\n", "\ta.io/a v1.0.0\n", "\ta.io/a v1.1.0\n"),
    "one toml key": ("a.toml", "[a]\n@", "b = 1\n", '"b" = 2\n'),
    "one toml table": ("a.toml", "[a]\n@", "[b]\nx = 1\n", "[b]\ny = 1\n"),
    "a key that is a table": ("a.toml", "[a]\n@", "b = 1\n", "[a.b]\ny = 1\n"),
    "a table above old keys": ("a.toml", "[a]\n@z = 1\n", "[b]\n", "y = 1\n"),
    "an array of tables": ("a.toml", "[[a]]\nx = 0\n@", "[[a]]\nx = 1\n", "[[a]]\nx = 2\n"),
    "one dependency": ("a.toml", "dependencies = [\n@]\n", '  "A_b>1",\n', '  "a-b<1",\n'),
    "a command line": ("a.toml", "run = [\n  'z',\n  'y',\n@]\n", "  'a',\n", "  'b',\n"),
    "one json key": ("a.json", '{\n@  "z": 1\n}\n', '  "a": 1,\n', '  "a": 2,\n'),
    "one yaml key": ("a.yml", "z: 1\n@", "a: 1\n", "'a': 2\n"),
    "steps": ("a.yml", "steps:\n- run: a\n- run: b\n@", "- run: c\n", "- run: d\n"),
    "commands": ("a.yml", "script:\n- a x\n- b x\n@", "- c x\n", "- d x\n"),
    "a script": ("a.yml", "run: |\n  z: 1\n@", "  a: 1\n", "  b: 1\n"),
    "one requirement": ("requirements.txt", "z\n@", "Py.Yaml==5\n", "py-yaml>=6\n"),
    "compiled requirements": ("requirements.txt", "z\n    # via y\n@", "a==1\n", "b==1\n"),
    "a lock file": ("web/package-lock.json", '{\n@  "z": 1\n}\n', '  "a": 1,\n', '  "b": 2,\n'),
    "a yaml lock file": ("pnpm-lock.yaml", "z: 1\n@", "a: 1\n", "b: 2\n"),
    "a code block": ("a.md", "```\nz\n@```\n", "a\n", "b\n"),
    "numbered steps": ("a.md", "1. z\n@", "2. a\n", "2. b\n"),
    "one heading": ("a.md", "# A\n@", "\n## B\n\nx\n", "\n## B\n\ny\n"),
    "one row": ("a.md", "| A | B |\n|---|---|\n@", "| a | 1 |\n", "| a | 2 |\n"),
    "a release above old bullets": ("a.md", "## New\n\n@- z\n", "## 1.0\n\n", "- a\n"),
    "front matter": ("a.md", "---\nz: 1\n@\n---\n", "a: 1\n", "a: 2\n"),
    "a line in both": ("a.md", "Z\n@", "a\nFor example:\n", "b\nFor example:\n"),
    "old markers": ("a.md", "- z\n@", "<<<<<<< ours\n", "- a\n"),
    "unknown text": ("data.txt", "z\n@", "a\n", "b\n"),
    "a shell script": ("a.sh", "z\n@", "a() { :; }\n", "b() { :; }\n"),
    "bytes that are no text": ("a.py", "# \udcff\n\n@", "import a\n", "import b\n"),
}

ENDINGS = {
    "lf": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "no last newline": lambda text: text.removesuffix("\n"),
    "crlf, no last newline": lambda text: text.removesuffix("\n").replace("\n", "\r\n"),
    "byte order mark": lambda text: "\ufeff" + text,
}


def cases(table):
    return pytest.mark.parametrize(("path", "text", "ours", "theirs"), table.values(), ids=table)


def assert_merges(path, base, ours, theirs, wanted):
    """In every kind of line ending. Taking either side's addition out leaves the other's file."""
    for ending in ENDINGS.values():
        old, one, other, both = map(ending, (base, ours, theirs, wanted))
        assert merge_additions(Conflicted(path, old, one, other)) == both
        assert merge_additions(Conflicted(path, one, both, old)) == other
        assert merge_additions(Conflicted(path, other, old, both)) == one


@cases(IN_ORDER)
def test_theirs_follows_ours(path, text, ours, theirs):
    assert_merges(path, *(text.replace("@", each) for each in ("", ours, theirs, ours + theirs)))


@cases(REORDERED)
def test_theirs_goes_first_where_it_belongs_there(path, text, ours, theirs):
    assert_merges(path, *(text.replace("@", each) for each in ("", ours, theirs, theirs + ours)))


@cases(REFUSED)
def test_what_may_depend_on_order_goes_to_an_agent(path, text, ours, theirs):
    assert merged(path, text, ours, theirs) is None
    assert merged(path, text, theirs, ours) is None


@pytest.mark.parametrize(
    ("path", "text", "entry"),
    [
        ("package.json", '{\n  "d": {\n@\n  }\n}\n', '    "{}": "^1"'),
        ("a.json", "[\n@\n]\n", '  "{}"'),
        ("a.py", "T = {\n@\n}\n", "    '{}': 1"),
        ("a.toml", "dependencies = [\n@\n]\n", '  "{}"'),
    ],
)
def test_commas_go_between_entries_and_not_after_the_last(path, text, entry):
    lists = (",\n".join(map(entry.format, names)) for names in ("ab", "abd", "abc", "abcd"))
    assert_merges(path, *(text.replace("@", each) for each in lists))


def test_an_entry_that_both_add_is_kept_once():
    ours, theirs = "import a\nimport s\n", "import b\nimport s\n"
    assert merged("a.py", "@X = 1\n", ours, theirs) == "import a\nimport b\nimport s\nX = 1\n"
    assert merged("a.md", "- z\n@", "- a\n- b\n", "- a\n") == "- z\n- a\n- b\n"


def test_changes_elsewhere_are_kept_unless_they_clash():
    text = "import os\n{}\n\ndef f():\n    {}\n    pass\n    {}\n{}".format

    def merge(ours, theirs):
        return merge_additions(Conflicted("a.py", text("", 1, 2, ""), ours, theirs))

    ours = text("import re\n", 3, 2, "")
    assert merge(ours, text("import sys\n", 1, 4, "")) == text("import re\nimport sys\n", 3, 4, "")
    assert merge(ours, text("import sys\n", 4, 2, "")) is None
    assert merge(ours, text("import sys\n", 1, 2, "re = 1\n")) is None


@pytest.mark.parametrize(
    ("path", "base", "one", "other"),
    [
        ("a.md", "- a\n", "- b\n", "- c\n"),
        ("a.md", "- a\n", "- b\n", ""),
        ("a.md", "- a\n", "- b\n", "- a\n- c\n"),
        ("a.py", "A = 1\n", "A = 2\n", ""),
        ("a.py", "import a\n", "import b\n", "import c\n"),
        ("a.py", "def f():\n    a()\n", "def f():\n    a()\n    b()\n", ""),
        ("a.md", "## A\n- a\n", "", "## A\n- a\n- b\n"),
        ("a.md", "a\nb\n", "a\n\nb\n", "a\nc\nb\n"),
    ],
)
def test_an_edit_is_no_addition(path, base, one, other):
    assert merged(path, "@", one, other, base) is None
    assert merged(path, "@", other, one, base) is None


def test_after_an_undo_ours_may_lack_one_line_and_have_another():
    sides = "a.md", "- z\n@", "- other\n", "- undone\n- mine\n", "- undone\n"
    assert merged(*sides, fork="- z\n") == "- z\n- other\n- mine\n"
    assert merged(*sides, fork="- z\n- undone\n") is None
    assert merged("a.py", "@", "A = 2\n", "", "A = 1\n", fork="") is None


def test_only_prose_is_merged_with_no_check():
    assert merged("a.md", "@", "- a\n", "- b\n", is_checked=False) == "- a\n- b\n"
    assert merged("a.py", "@", "import a\n", "import b\n", is_checked=False) is None
    assert merged("a.toml", "@", "a = 1\n", "b = 1\n", is_checked=False) is None


@pytest.mark.parametrize(
    ("path", "text", "entry", "between"),
    [
        ("a.py", "X = 1\n\n\n@\n", "def f{}():\n    pass", "\n\n\n"),
        ("a.json", "{\n@\n}\n", '"k{}": {{\n"x": 1\n}}', ",\n"),
        ("a.yml", "top:\n@\n", "  k{}:\n    x: 1", "\n"),
        ("a.md", "# A\n\n@\n\nEnd.\n", "- {}", "\n"),
    ],
)
def test_random_additions_and_removals_lose_and_invent_nothing(path, text, entry, between):
    def file(numbers):
        return text.replace("@", between.join(entry.format(n) for n in sorted(numbers)))

    for seed in range(50):
        pick = random.Random(seed).sample
        base = {10, *pick(range(20, 50), 4)}
        ours = base | set(pick(range(11, 60, 2), 3))
        theirs = (
            base | set(pick(range(12, 60, 2), 3))
            if seed % 2
            else base - set(pick(range(11, 50), 20))
        )
        result = merge_additions(Conflicted(path, file(base), file(ours), file(theirs)))
        wanted = file((ours | theirs) - (base - theirs))
        assert sorted(result.splitlines()) == sorted(wanted.splitlines()), seed
