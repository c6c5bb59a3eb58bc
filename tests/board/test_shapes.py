"""Which diffs have the pilot's shape, and what is said of the others."""

from difflib import SequenceMatcher

import pytest

from board.shapes import FileShape, Hunk, Shape, differences, edits_in, role_of

HEADER = "# SPDX: MIT\n"
OLD, NEW = "import x\n\nlog.warn(a)\n", f"{HEADER}import x\n\nlog.warning(a)\n"
OTHER = "def f():\n    if b:\n        self.log.warn('no', b)\n    return b < 1\n"
PORTED = HEADER + OTHER.replace("warn", "warning")


def shape(item, files):
    return Shape("base", "head", tuple(file(item, path, *texts) for path, texts in files.items()))


def file(item, path, before, after):
    old, new = (before or "").splitlines(), after.splitlines()
    hunks = [
        Hunk(old[a:b], new[c:d], is_at_top=c == 0)
        for tag, a, b, c, d in SequenceMatcher(None, old, new, False).get_opcodes()
        if tag != "equal"
    ]
    lines = sum(len(hunk.removed) + len(hunk.added) for hunk in hunks)
    kind = "creates" if before is None else "changes"
    return FileShape(role_of(path, item), path, kind, lines, edits_in(hunks, item, after))


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        (OTHER, PORTED, ""),
        (OTHER + "# Do warn\n", PORTED + "# Do warn\n", ""),
        ("log.warn(b)\n", f"{HEADER}log.warning(b)\n", ""),
        (OTHER * 3, HEADER + OTHER.replace("warn", "warning") * 3, ""),
        (OTHER, PORTED.replace("def", "\ndef"), ""),
        (OTHER, PORTED.removeprefix(HEADER), "only the pilot adds '# SPDX: MIT'"),
        (OTHER, HEADER + OTHER, "only the pilot replaces 'warn' with 'warning'"),
        (OTHER, PORTED.replace("MIT", "GPL"), "only it adds '# SPDX: GPL'"),
        (OTHER, PORTED.replace("warning", "error"), "only it replaces 'warn' with 'error'"),
        (OTHER, PORTED.replace("<", ">"), "only it replaces '<' with '>'"),
        (OTHER, PORTED.replace("'no', b", "b, 'no'"), "only it "),
        (OTHER, PORTED.replace("    return", "        return"), "only it "),
        (OTHER, PORTED.replace("    if b:\n", ""), "only it "),
        (OTHER * 2, PORTED + OTHER, "in some places only"),
        (OTHER, PORTED.removeprefix(HEADER) + HEADER, "below the top of the file"),
        (OTHER * 12, HEADER + OTHER.replace("warn", "warning") * 12, "25 lines, and the pilot 3"),
        (None, PORTED, "it creates b.py, and the pilot changes a.py"),
        ("".join(f"a{n}\n" for n in range(30)), "".join(f"b{n}\n" for n in range(30)), "varied"),
    ],
)
def test_edits(before, after, said):
    pilot = shape("a.py", {"a.py": (OLD, NEW)})
    found = "; ".join(differences(shape("b.py", {"b.py": (before, after)}), pilot))
    assert said in found if said else not found


@pytest.mark.parametrize(
    ("paths", "said"),
    [
        ("lib/log.py tests/test_log.py lib/__init__.py docs/log.md", []),
        ("lib/log.py tests/test_log.py lib/__init__.py docs/log.md x", ["it also changes x"]),
        ("lib/log.py lib/__init__.py docs/log.md", ["it has no change like the pilot's to tests/"]),
        ("lib/c.py tests/test_log.py lib/__init__.py docs/log.md", ["it also", "it has no"]),
        ("", ["it changes nothing"]),
    ],
)
def test_files(paths, said):
    usual = ["src/a.py", "tests/test_a.py", "src/__init__.py", "docs/log.md"]
    pilot = shape("src/a.py", dict.fromkeys(usual, ("x\n", "y\n")))
    found = differences(shape("lib/log.py", dict.fromkeys(paths.split(), ("x\n", "y\n"))), pilot)
    assert len(found) == len(said) and all(map(str.startswith, found, said))


def test_each_card_may_write_its_own_name_and_no_other():
    def named(item, name):
        return shape(item, {item: ("x\n", f"x\nlog = logger('{name}')\n")})

    assert not differences(named("src/pay.py", "pay"), named("src/cart.py", "cart"))
    assert differences(named("src/pay.py", "cart"), named("src/cart.py", "cart"))


def test_long_edits_are_compared_whole_and_what_was_not_read_is_like_nothing():
    one, other = (shape("a.py", {"a.py": ("", "long " * 99 + end)}) for end in "xy")
    assert differences(one, other)
    for files in (None, (FileShape("{item}", "a.png", "changes"),)):
        assert differences(unread := Shape("base", "head", files), unread)
