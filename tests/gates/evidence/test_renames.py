"""Edits to tests that only follow the code's new names."""

import pytest

from fleet.gates.evidence import renames

CODE = {"size", "length", "Size", "Length", "box", "crate"}
PYTHON = """from box import (
    size,
)

LIMIT = 3


class TestSize:
    @mark.parametrize("text", ["abc"])
    def test_size(self, text):
        # The size of it.
        assert size(text) == 3, "size"
"""
RENAMED = PYTHON.replace("size(", "length(").replace("size,", "length,").replace("Size", "Length")
GO = (
    'package box\n\nimport "testing"\n\nfunc TestSize(t *testing.T) {\n\tsame(t, Size("a"), 1)\n}\n'
)
JS = """const { size } = require('../box');
describe('size', () => {
  it('has a size', () => { expect(size('a')).toBe(1); });
});
"""
RUST = """#[cfg(test)]
mod tests {
    use super::size;
    #[test]
    fn of_a() { assert_eq!(size("a"), 1); }
}
"""


@pytest.mark.parametrize(
    ("path", "old", "new", "names"),
    [
        ("a.py", PYTHON, RENAMED, {"size"}),
        ("a.py", PYTHON, RENAMED.replace("(text) ==", "(\n  text,\n) =="), {"size"}),
        ("a.py", PYTHON, RENAMED + "\n    def test_more(self):\n        assert 1\n", {"size"}),
        ("a.py", PYTHON, PYTHON.replace("from box", "from crate"), set()),
        ("a.py", PYTHON, RENAMED.replace("== 3", "== 4"), None),
        ("a.py", PYTHON, RENAMED.replace("LIMIT = 3", "LIMIT = 4"), None),
        ("a.py", PYTHON, RENAMED.replace('["abc"]', "[]"), None),
        ("a.py", PYTHON, RENAMED.replace('"size"', '"length"'), {"size"}),
        ("a.py", PYTHON, PYTHON.replace('"size"', '"length"'), None),
        ("a.py", PYTHON, RENAMED + "\nlength = lambda _: 3\n", None),
        ("a.py", PYTHON, PYTHON.replace("assert size", "assert len"), None),
        ("a.py", PYTHON, "", None),
        ("a.py", "package = 1", "package = 2", None),
        ("a.py", "A = '''\ndef test_a(): 1'''", "A = '''\ndef test_a(): 2'''", None),
        ("a_test.go", GO, GO.replace("Size", "Length"), {"Size"}),
        ("a_test.go", GO, GO.replace("Size", "Length").replace("1)", "2)"), None),
        ("a.test.js", JS, JS.replace("size", "length"), {"size"}),
        ("a.test.js", JS, JS.replace("size", "length").replace("toBe", "not.toBe"), None),
        ("lib.rs", RUST, RUST.replace("size", "length"), {"size"}),
        ("lib.rs", RUST, RUST.replace("size", "length").replace("of_a", "of_one"), {"size"}),
        ("lib.rs", RUST, RUST.replace("#[test]", "#[test]\n#[should_panic]"), None),
        ("rows.txt", "size", "length", None),
    ],
)
def test_the_names_that_a_file_has_lost(path, old, new, names):
    assert renames.replaced_names({path: old}, {path: new}, {}, CODE) == names


def test_a_test_may_move_to_another_file_but_not_change_on_the_way():
    old, left = {"test_a.py": PYTHON}, {"test_a.py": "LIMIT = 3\n"}
    assert renames.replaced_names(old, left, {"test_b.py": RENAMED}, CODE) == {"size"}
    assert renames.replaced_names(old, left, {"test_b.py": RENAMED.replace("3", "4")}, CODE) is None


@pytest.mark.parametrize(
    ("output", "is_missing"),
    [
        ("E   ImportError: cannot import name 'size' from 'box'", True),
        ("AttributeError: 'Box' object has no attribute 'size'", True),
        ("TypeError: box.size is not a function", True),
        ("./a_test.go:5:9: undefined: size", True),
        ("error[E0425]: cannot find function `size` in this scope", True),
        ("assert size('a') == 2\nAssertionError", False),
    ],
)
def test_a_name_is_missing_only_if_an_error_says_so(output, is_missing):
    assert ("size" in renames.missing_in(output)) is is_missing
