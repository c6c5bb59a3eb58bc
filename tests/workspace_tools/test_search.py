"""The `search` tool, called through the hub."""

import subprocess

import pytest

from tests.support.tool_calls import tools_in

NUMBERS = "".join(f"line {n}\n" for n in range(1, 31))
FILES = {
    ".gitignore": "*.gen\nbuild/\n",
    "src/shop.py": "class Basket:\n    pass\n",
    "src/empty.py": "",
    "src/logo.png": "\0binary",
    "numbers.txt": NUMBERS,
    "src/tracked.gen": "generated\n",
    "build/tracked.txt": "generated\n",
}


@pytest.fixture
def folder(tmp_path):
    root = tmp_path / "project"
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    subprocess.run("git init -q && git add -f .", shell=True, cwd=root, check=True)
    for name in ("src/ignored.gen", "build/ignored.txt", "src/new.txt"):
        (root / name).write_text("generated\n")
    return root


async def search(folder, **arguments):
    async with tools_in(folder) as call:
        return (await call("search", **arguments)).text


@pytest.mark.parametrize(
    ("option", "is_found"),
    [
        ({}, False),
        ({"ignore_case": True}, True),
        ({"-i": "true"}, True),
        ({"case_sensitive": False}, True),
        ({"case_sensitive": True}, False),
    ],
)
async def test_case_is_ignored_on_request(folder, option, is_found):
    found = await search(folder, pattern="basket", **option)
    assert found == ("src/shop.py\n1:class Basket:\n2-    pass" if is_found else "No line matches.")


@pytest.mark.parametrize(
    ("option", "first", "last"),
    [
        ({}, 8, 18),
        ({"context": -1}, 8, 18),
        ({"context": 1}, 9, 11),
        ({"-C": "3"}, 7, 13),
        ({"-A": 4, "-B": 1}, 6, 14),
        ({"context": 10**30}, 1, 30),
    ],
)
async def test_lines_of_context(folder, option, first, last):
    lines = [f"{n}{':' if n == 10 else '-'}line {n}" for n in range(first, last + 1)]
    assert await search(folder, pattern="line 10", **option) == "\n".join(["numbers.txt", *lines])


async def test_many_matches_get_context_only_on_request(folder):
    async with tools_in(folder) as call:
        plain, wide = [await call("search", pattern="line 2[0246]", context=n) for n in (0, 1)]
    assert plain.text.splitlines() == [f"numbers.txt:{n}:line {n}" for n in (20, 22, 24, 26)]
    assert "21-line 21" in wide.text


@pytest.mark.parametrize(
    ("arguments", "wanted"),
    [
        ({"glob": "**/*.py"}, ["src/empty.py", "src/shop.py"]),
        ({"glob": "*.png", "pattern": "", "context": 2}, ["src/logo.png"]),
        ({"glob": "SHOP.*", "ignore_case": True}, ["src/shop.py"]),
        ({"glob": "*.gen"}, ["src/tracked.gen"]),
        ({"glob": "*.txt", "path": "src"}, ["src/new.txt"]),
        ({"path": "build"}, ["build/tracked.txt"]),
        ({"glob": "*.go"}, ["No file matches *.go."]),
    ],
)
async def test_with_no_pattern_it_lists_files(folder, arguments, wanted):
    assert (await search(folder, **arguments)).splitlines() == wanted


@pytest.mark.parametrize(
    ("arguments", "wanted"),
    [
        ({}, ["build/tracked.txt", "src/new.txt", "src/tracked.gen"]),
        ({"path": "build"}, ["build/tracked.txt"]),
        ({"glob": "!*.gen"}, ["build/tracked.txt", "src/new.txt"]),
        ({"path": "build/ignored.txt"}, ["build/ignored.txt"]),
    ],
)
async def test_an_ignored_file_is_searched_if_it_is_tracked_or_named(folder, arguments, wanted):
    lines = (await search(folder, pattern="generated", **arguments)).splitlines()
    assert sorted(line for line in lines if "/" in line) == wanted


async def test_a_deleted_file_and_a_folder_with_no_git_do_no_harm(folder):
    (folder / "src/tracked.gen").unlink()
    async with tools_in(folder) as call:
        assert (await call("search", glob="*.gen")).text == "No file matches *.gen."
        (folder / ".git").rename(folder.with_name("git"))
        assert (await call("search", pattern="generated")).text == "src/new.txt\n1:generated"


@pytest.mark.parametrize(
    ("before", "after", "encoding"),
    [
        ("x" * 5000, "y" * 5000, "utf-8"),
        ("語" * 5000, "😀" * 5000, "utf-8"),
        ("é" * 5000, "é" * 5000, "latin-1"),
        ("x" * 3_000_000, "y" * 3_000_000, "utf-8"),
        ("", "y" * 5000, "utf-8"),
        ("x" * 5000, "", "utf-8"),
    ],
    ids=["ascii", "wide", "latin-1", "megabytes", "start", "end"],
)
@pytest.mark.parametrize("lines", [1, 4])
async def test_a_long_line_is_shown_around_its_match(folder, before, after, encoding, lines):
    (folder / "1:2").write_text(f"{before}needle{after}\n" * lines, encoding)
    found = (await search(folder, pattern="needle")).splitlines()[-lines:]
    for number, line in enumerate(found, 1):
        text = line.removeprefix("1:2:").removeprefix(f"{number}:")
        assert "needle" in text and len(text.strip("…")) == 300
        assert (text[0] == "…", text[-1] == "…") == (bool(before), bool(after))


async def test_a_glob_given_as_the_pattern_gets_advice(folder):
    assert "give only `glob`" in await search(folder, pattern="**/*.py")


@pytest.mark.parametrize(
    ("path", "glob", "wanted"),
    [
        (".", "*.py", {"a.py", "src/c.py", "src/deep/e.py", "[id]/f.py"}),
        (".", "*.{ts,tsx}", {"b.ts", "src/d.tsx"}),
        (".", "a.py, *.ts", {"a.py", "b.ts"}),
        (".", "src/*.py", {"src/c.py"}),
        (".", "deep/", {"src/deep/e.py"}),
        ("src", "**/*.py", {"src/c.py", "src/deep/e.py"}),
        ("src", "src/deep/*", {"src/deep/e.py"}),
        ("src", "!*.py", {"src/d.tsx"}),
        ("[id]", "*.py", {"[id]/f.py"}),
    ],
)
async def test_search_keeps_to_the_files_of_a_glob(folder, path, glob, wanted):
    files = ["a.py", "b.ts", "src/c.py", "src/d.tsx", "src/deep/e.py", "[id]/f.py"]
    for name in files:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("needle\n")
    found = await search(folder, pattern="needle", path=path, glob=glob)
    assert {name for name in files if name in found} == wanted


@pytest.mark.parametrize(
    ("glob", "said"), [("*.go", "No line matches in *.go."), ("../*", "cannot be used")]
)
async def test_a_glob_that_finds_nothing_says_why(folder, glob, said):
    assert said in await search(folder, pattern="Basket", path="src", glob=glob)
