"""A remark that stands for code is not written in its place."""

import pytest

from mcp_servers.workspace.placeholders import find, is_placeholder
from tests.support.scripted_server import bash, finish
from tests.support.tool_calls import tools_in

CODE = "def total(rows):\n    net = sum(rows)\n    tax = net / 5\n    return net + tax\n"


@pytest.mark.parametrize(
    "line",
    [
        "# ... rest of the code unchanged ...",
        "# The rest is unchanged",
        "# rest of the function remains the same",
        "# ... existing code ...",
        "# Existing implementation here",
        "# (other methods unchanged)",
        "# ...",
        "# 其余代码保持不变",
        "pass  # same as before",
        "...  # rest of the file",
        '"""Remaining tests omitted."""',
        "// ... keep existing code (handlers and state)",
        "// … previous imports …",
        "// Rest of the component goes here",
        "// Everything else stays the same",
        "// validation omitted for brevity",
        "// All other cases as before",
        "/* ... */",
        "function load() { /* unchanged */ }",
        "{/* ... other routes ... */}",
        "* ... rest of the class",
        "<!-- rest of the page unchanged -->",
        "{# ... existing blocks ... #}",
        "-- remaining columns unchanged",
        "(* body unchanged *)",
        ";; ... rest of the module",
        "% rest of the document as before",
        "' Rest of the code unchanged",
        "! other subroutines unchanged",
        "REM rest of the script",
        "... rest of the file ...",
        "[Rest of the document remains unchanged]",
    ],
)
def test_placeholders(line):
    assert is_placeholder(line)


@pytest.mark.parametrize(
    "line",
    [
        "# The rest of the line is the value.",
        "# Leave the list unchanged if it is sorted",
        "# The existing file is overwritten",
        "# Wait for it...",
        "# TODO: implement",
        "// Calls the REST API",
        "...",
        "...rest",
        "...other, ...existing,",
        "[unchanged]",
        "(rest, unchanged)",
        "const { id, ...rest } = props;",
        'print("# ... rest of the code unchanged")',
        'return form % "..."',
        "--rest-unchanged-flag value",
        "The rest is unchanged",
    ],
)
def test_ordinary_lines(line):
    assert not is_placeholder(line)


@pytest.mark.parametrize(
    ("before", "after", "lost"),
    [
        (CODE, "def total(rows):\n    net = 0\n    # ... as before\n", 3),
        (CODE, "def total(rows):\n    # ...\n" + "".join(f"n{n} = 1\n" for n in range(9)), 3),
        (CODE, CODE.replace("tax = net / 5", "# rest unchanged"), 1),
        (CODE, CODE.replace("/ 5", "/ 4  # rest unchanged"), 0),
        (CODE, CODE.replace("/ 5", "/ 4\n    # rest unchanged"), 0),
        (CODE, f"{CODE}# ... existing code ...\n", 0),
        (CODE, "def total(rows):\n    return 0\n", 0),
        (f"# ...\n{CODE}", "# ...\n", 0),
        (f"# ...\n{CODE}", "# ...\ndef total(rows):\n    # ...\n", 3),
        ("", "# ... existing code ...\n", 0),
    ],
)
def test_only_a_new_remark_that_comes_with_a_loss_counts(before, after, lost):
    found = find(before, after)
    assert (len(found.lost) if found else 0) == lost


async def test_neither_tool_takes_one_and_deleting_still_works(tmp_path):
    (folder := tmp_path / "project").mkdir()
    (file := folder / "bill.py").write_text(CODE)
    lazy = "def total(rows):\n    net = sum(rows, 1)\n    # ... the rest is unchanged\n"
    async with tools_in(folder) as call:
        for result in (
            await call("write", path="bill.py", content=lazy),
            await call("edit", path="bill.py", old=CODE, new=lazy),
        ):
            assert "Not changed: `# ... the rest is unchanged`" in result.text
            assert "tax = net / 5" in result.text and file.read_text() == CODE
        await call("edit", path="bill.py", old=CODE, new="def total(rows):\n    return 0\n")
    assert "tax" not in file.read_text()


def test_one_that_a_command_writes_is_asked_about_and_then_flagged(project):
    project.commit({"bill.py": CODE})
    lazy = bash("sed -i '2,$c\\    # the rest is unchanged' bill.py")
    project.add("a", steps=[lazy, finish(), finish()])
    project.fleet("run")
    assert "Put back the code" in str(project.server.requests_of("a")[-1])
    assert "has taken the place of code" in project.card("a")["flags"][0]
    project.fleet("deliver")
    assert (project.root / "bill.py").read_text() == CODE
