"""`read`, `edit` and `write` on real files."""

import codecs
import json

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from mcp_servers.encoding import Encoding
from mcp_servers.errors import ToolFailure
from mcp_servers.sandbox.launcher import Launcher
from mcp_servers.sandbox.spec import SandboxSpec
from mcp_servers.sandbox.unconfined import Unconfined
from mcp_servers.workspace.editing import replace_once, rewrite
from mcp_servers.workspace.server import WorkspaceTools

quick = settings(max_examples=300, deadline=None, derandomize=True, database=None)
words = st.text("ab é\t\x0c\u2028", max_size=4)
ends = st.sampled_from(["\n", "\r\n"])
# Each line is told from the others by its number.
files = st.lists(st.tuples(words, ends), min_size=1, max_size=8).map(
    lambda lines: [(f"<{number}>{text}", end) for number, (text, end) in enumerate(lines)]
)


@pytest.fixture
def tools(tmp_path):
    cell = SandboxSpec(tmp_path, tmp_path, tmp_path, {})
    return WorkspaceTools(lambda: Launcher(Unconfined(), cell), 2000)


def joined(lines):
    return "".join(text + end for text, end in lines)


def as_shown(lines):
    return "".join(f"{text}\n" for text, _ in lines)


@quick
@given(st.binary(max_size=60), st.sampled_from([b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE]))
def test_any_bytes_but_damaged_utf16_come_back_the_same(content, mark):
    encoding = Encoding.of(mark + content)
    text = encoding.decode(mark + content)
    assert encoding.encode(text) == mark + content or ("\ufffd" in text and "16" in encoding.codec)


@quick
@given(files, st.data())
def test_a_change_to_one_line_leaves_the_others_with_their_own_ends(lines, data):
    at = data.draw(st.integers(0, len(lines) - 1))
    first, last = data.draw(st.integers(0, at)), data.draw(st.integers(at + 1, len(lines)))
    wanted = [*lines[:at], ("new", "\n"), *lines[at + 1 :]]
    edited = replace_once(joined(lines), as_shown(lines[first:last]), as_shown(wanted[first:last]))
    for result in (edited, rewrite(joined(lines), as_shown(wanted))):
        line = result.removeprefix(joined(lines[:at])).removesuffix(joined(lines[at + 1 :]))
        assert line in {f"new{end}" for _, end in lines}


@quick
@given(*[st.text("ab\n ", max_size=size) for size in (12, 3, 3)])
def test_an_exact_match_is_replaced_only_if_it_is_the_only_one(text, old, new):
    assume(old in text and old and old != new)
    if text.find(old) == text.rfind(old):
        assert replace_once(text, old, new) == text.replace(old, new)
    else:
        with pytest.raises(ToolFailure, match="more than once"):
            replace_once(text, old, new)


@quick
@given(st.sampled_from(["  ", "\t", "    "]), st.sampled_from(["", " "]), ends)
def test_a_lost_indent_and_trailing_space_are_forgiven_and_kept(indent, space, end):
    text = f"top{end}{indent}if a:{space}{end}{end}{indent}  b{end}last"
    edited = replace_once(text, "if a:\n\n  b", "if a:\n\n  c\n  d")
    assert edited == text.replace("  b", f"  c{end}{indent}  d")


def block(indent, depth, *more):
    lines = ["if ok {", f"{indent}return 1", *(indent * 2 + each for each in more), "}"]
    return "\n".join(indent * depth + line for line in lines)


@pytest.mark.parametrize(
    ("real", "given"), [("\t", "    "), ("\t", "  "), ("\t", " " * 8), ("    ", "\t"), ("  ", "\t")]
)
@pytest.mark.parametrize(("depth", "start"), [(1, str), (0, str), (1, str.lstrip)])
def test_tabs_against_spaces_are_forgiven_and_the_file_keeps_its_own(real, given, depth, start):
    old, new = start(block(given, depth)), start(block(given, depth, "more"))
    edited = replace_once(f"top\n{block(real, 1)}\nlast", old, new)
    assert edited == f"top\n{block(real, 1, 'more')}\nlast"


def test_one_line_with_spaces_for_tabs_can_grow_into_a_block():
    edited = replace_once("\t\tgo()\n", "        go()", "        if a:\n            go()")
    assert edited == "\t\tif a:\n\t\t\tgo()\n"


def test_other_indentation_does_not_make_two_places_one():
    with pytest.raises(ToolFailure, match="more than once"):
        replace_once("a:\n\tgo\nb:\n\tgo\n", "    go", "    stop")


@pytest.mark.parametrize(
    ("mark", "codec", "word"),
    [
        (codecs.BOM_UTF8, "utf-8", "café"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "café"),
        (b"", "cp1252", "café €"),
        (b"", "shift_jis", "これは日本語で書かれた設定ファイルです。変更しないでください"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "日本語"),
        (codecs.BOM_UTF32_BE, "utf-32-be", "café"),
    ],
)
async def test_a_file_keeps_its_mark_encoding_and_mode(tools, tmp_path, mark, codec, word):
    file = tmp_path / "a.txt"
    file.write_bytes(mark + f"{word}\r\nold\r\nend".encode(codec))
    file.chmod(0o751)
    assert await tools.read("a.txt") == f"{word}\nold\nend"
    await tools.edit("a.txt", "old", f"{word}\nmore")
    assert file.read_bytes() == mark + f"{word}\r\n{word}\r\nmore\r\nend".encode(codec)
    await tools.write("a.txt", f"{word}\n")
    assert file.read_bytes() == mark + f"{word}\r\n".encode(codec)
    assert file.stat().st_mode & 0o777 == 0o751


async def test_what_an_encoding_cannot_hold_is_refused(tools, tmp_path):
    (tmp_path / "a").write_bytes(b"caf\xe9 old")
    with pytest.raises(ToolFailure, match="cp1252, which has no '→'"):
        await tools.edit("a", "old", "→")
    assert (tmp_path / "a").read_bytes() == b"caf\xe9 old"


def test_a_miss_shows_the_nearest_lines_and_several_matches_show_where():
    text = "".join(f"value_{n} = {n}\n" for n in range(40)) + "def total(prices):\n    pass\n"
    with pytest.raises(ToolFailure, match=r"from line 39:\n.*\n.*\ndef total\(prices\):"):
        replace_once(text, "def total(price):", "def sum(price):")
    with pytest.raises(ToolFailure, match=r"line 4: value_3 = 3\nline 31: value_30"):
        replace_once(text, "value_3", "x")


def test_the_nearest_line_may_be_much_longer_than_the_missed_text():
    long = 'report(f"{name} took {elapsed_seconds:.1f} s", level=logging.INFO, stacklevel=2)'
    text = "".join(["elapsed = seconds()\n", *["pass\n"] * 9, long])
    with pytest.raises(ToolFailure, match="stacklevel"):
        replace_once(text, "{elapsed_seconds:.2f}", "{elapsed_seconds:.3f}")


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("a.py", "def f():\n    return 1\n", "def f():\nreturn 1\n"),
        ("a.js", "function f() { return 1 }", "function f( { return 1 }"),
        ("a.tsx", "const a: number = <b/>;", "const a: = <b/>;"),
        ("a.go", "package a\nfunc f() {}\n", "package a\nfunc f() {\n"),
        ("a.rs", "fn f() {}", "fn f( {}"),
        ("A.java", "class A { int a; }", "class A { int a }"),
        ("a.c", "int f(void) { return 1; }", "int f(void) { return 1 }"),
        ("a.json", '{"a": 1}', '{"a": 1,}'),
        ("a.toml", "a = 1", "a = "),
    ],
)
async def test_a_change_that_breaks_syntax_is_made_and_told_until_it_is_mended(
    tools, tmp_path, name, good, bad
):
    assert "syntax" not in await tools.write(name, good)
    assert "syntax is broken" in await tools.edit(name, good, bad)
    assert (tmp_path / name).read_text() == bad
    assert "syntax is broken" in await tools.write(name, f"\n{bad}")
    assert "syntax" not in await tools.write(name, good)


async def test_syntax_that_the_agent_did_not_break_is_not_mentioned(tools, tmp_path):
    (tmp_path / "a.json").write_text('{"a": 1} // a dialect with comments')
    assert "syntax" not in await tools.edit("a.json", "1", "20")


async def test_a_newer_python_is_not_called_broken(tools):
    assert "syntax" not in await tools.write("a.py", "type Pair[T] = tuple[T, T]\n")


async def test_read_pages_a_large_file_and_names_a_binary_one(tools, tmp_path):
    lines = [f"line {number}\n" for number in range(1, 1001)]
    (tmp_path / "big").write_text("".join(lines))
    (tmp_path / "logo.png").write_bytes(b"\x89PNG\0")
    page, _, footer = (await tools.read("big")).rpartition("[")
    onward = len(page.splitlines()) + 1
    assert f"offset={onward}." in footer and page == "".join(lines[: onward - 1])
    assert (await tools.read("big", onward)).startswith(lines[onward - 1])
    with pytest.raises(ToolFailure, match=r"logo\.png is a binary file of 5 bytes"):
        await tools.read("logo.png")


@pytest.mark.parametrize("end", ["", "\n"])
async def test_the_end_of_a_file_is_not_passed_off_as_all_of_it(tools, tmp_path, end):
    (tmp_path / "short").write_text("one\ntwo\nthree" + end)
    assert await tools.read("short", 2) == "two\nthree\n[Lines 2-3 of 3.]"
    assert await tools.read("short") == "one\ntwo\nthree" + end


@pytest.mark.parametrize(
    "start",
    [
        "é ü\n".encode() + b"stray \xe9\n",
        codecs.BOM_UTF8 + b"stray \x81\xff\n",
        "Это файл настроек\n".encode("cp1251"),
    ],
)
async def test_stray_bytes_and_unknown_code_pages_survive_a_change(tools, tmp_path, start):
    (tmp_path / "a").write_bytes(start + b"old\n")
    await tools.write("a", (await tools.read("a")).replace("old", "new"))
    await tools.edit("a", "new", "newer")
    assert (tmp_path / "a").read_bytes() == start + b"newer\n"


@pytest.mark.parametrize("start", ["", "open(encoding='ascii')\n", "# The first page\n\f\n" * 30])
async def test_text_added_to_an_ascii_file_is_utf8(tools, tmp_path, start):
    (tmp_path / "a.py").write_text(f"{start}s = 'e'")
    await tools.edit("a.py", "'e'", "'é'")
    assert (tmp_path / "a.py").read_bytes() == f"{start}s = 'é'".encode()


async def test_damaged_utf16_is_not_edited(tools, tmp_path):
    (tmp_path / "a").write_bytes("old".encode("utf-16") + b"x")
    with pytest.raises(ToolFailure, match="binary file"):
        await tools.edit("a", "old", "new")


async def test_a_rewrite_that_drops_most_of_a_file_says_what_is_gone(tools):
    await tools.write("a", "one\ntwo\nthree\n")
    assert "gone" not in await tools.write("a", "one\ntwo\nfour\n")
    assert "gone from it:\none\ntwo\n" in await tools.write("a", "four\n")


async def test_an_empty_write_makes_a_new_file_and_empties_no_old_one(tools, tmp_path):
    assert await tools.write("a", "") == "Wrote a."
    await tools.write("a", "one\n")
    with pytest.raises(ToolFailure, match="`content` is empty"):
        await tools.write("a", "")
    assert (tmp_path / "a").read_text() == "one\n"


def test_an_edit_with_wrong_context_is_refused_with_one_that_works():
    text = 'def f():\n    """Why."""\n    return 1\n'
    with pytest.raises(ToolFailure) as refusal:
        replace_once(text, *(f'def f():\n    "Why."\n    return {n}\n' for n in (1, 2)))
    offered = json.loads(str(refusal.value).partition("send only ")[2])
    assert replace_once(text, **offered) == text.replace("1", "2")


@pytest.mark.parametrize(
    ("text", "new"),
    [("x\nx\n", "wrong\ny"), ("x\n", "wrong\nadded\nx"), ("x\nfirst wrong\ny\n", "wrong\ny")],
    ids=["two places", "only an insertion", "made already"],
)
def test_no_shorter_edit_is_offered_if_its_place_is_in_doubt(text, new):
    with pytest.raises(ToolFailure, match="Call edit again"):
        replace_once(text, "wrong\nx", new)


async def test_putting_the_lines_back_is_not_warned_against_in_its_turn(tools):
    await tools.write("a", "one\ntwo\n")
    assert "gone" in await tools.write("a", "three\nfour\n")
    assert await tools.write("a", "one\ntwo\n") == "Wrote a."


async def test_a_path_under_a_made_up_root_is_refused_with_the_right_one(tools, tmp_path):
    await tools.write("src/a.py", "kept\n")
    (tmp_path / "link").symlink_to(__file__)
    with pytest.raises(ToolFailure, match=r"give the path src/a\.py\.$"):
        await tools.write("/path/to/src/a.py", "lost\n")
    assert (tmp_path / "src/a.py").read_text() == "kept\n"
    for path in ("/testbed/b.py", "/testbed/src", "/testbed/link", f"/testbed/../../..{__file__}"):
        with pytest.raises(ToolFailure, match="Use a path relative"):
            await tools.read(path)


async def test_a_missing_file_is_answered_with_how_to_create_it(tools):
    with pytest.raises(ToolFailure, match="create it with write"):
        await tools.read("a")


async def test_an_empty_file_is_said_to_be_empty(tools, tmp_path):
    (tmp_path / "a").touch()
    assert await tools.read("a") == "[empty]"


async def test_reading_a_folder_lists_it_without_git(tools, tmp_path):
    for name in (".git", "src"):
        (tmp_path / "top" / name).mkdir(parents=True)
    (tmp_path / "top/a.py").touch()
    assert await tools.read("top") == "a.py\nsrc/"


async def test_writing_the_same_text_again_says_that_nothing_changed(tools):
    assert (await tools.write("a", "x\n")).startswith("Wrote")
    assert (await tools.write("a", "x\n")).startswith("Nothing changed")
