import shlex
import subprocess
import sys

import pytest

from board import globs, ids
from board.cards import Spec
from board.errors import InvalidInput
from board.placeholder import in_command
from board.templates import MAX_ITEMS, Template

TRACKED = ["README.md", "apps/a/x.py", "apps/b/deep/y.py", "src/a.py", "src/b.py", "src/c.txt"]
PORT = Spec("Port {item}")
NAMES = [
    "plain.py",
    "two  words",
    "it's",
    'say "hi"',
    "$(touch ran)",
    "`touch ran`",
    "'; touch ran; '",
    '"; touch ran; "',
    "* [a] ~ {b,c} #",
    "back\\slash\\",
    "line\nbreak",
    "é {item} \\1 !!",
]


def board_of(cards):
    return {card.id: card for card in cards}


def output(command, folder):
    return subprocess.check_output(["bash", "-c", command], cwd=folder, text=True)


@pytest.mark.parametrize(
    "command",
    [
        "printf '<%s>' {item}",
        "printf '<%s>' '{item}'",
        'printf "<%s>" "{item}"',
        "printf %s é'<'{item}'>' | tail -c +3",
        "printf %s '<{item}>'",
        'printf %s "<{item}>"',
        "printf %s $'<{item}>'",
        'printf %s "<$(printf %s {item})>"',
        "printf %s \"<`printf %s '{item}'`>\"",
        "[[ {item} == {item} ]] && printf '<%s>' {item}  # it's {item}",
        'for item in {item}; do printf %s "<${item}>"; done',
        "sh -c 'printf \"<%s>\" {item}'",
        "env A=1 bash -e -c \"printf '<%s>' '{item}'\"",
        "eval 'printf %s \"<{item}>\"'",
    ],
)
def test_an_item_stays_text_whatever_quotes_surround_it(command, tmp_path):
    script = "\n".join(f"({in_command(command, name)}\n)" for name in NAMES)
    assert output(script, tmp_path) == "".join(f"<{name}>" for name in NAMES)
    assert not (tmp_path / "ran").exists()


def test_a_plain_item_leaves_the_check_as_it_was_written():
    assert in_command("pytest 'tests/{item}' {item}", "a/b.py") == "pytest 'tests/a/b.py' a/b.py"


@pytest.mark.parametrize(
    "command",
    [
        "python3 -c \"open('{item}')\"",
        "node -e 'require(\"{item}\")'",
        "sh -c 'python -c \"print({item})\"'",
        "python <<'END'\nopen('{item}')\nEND",
        "echo $(( {item} ))",
    ],
)
def test_an_item_that_would_become_part_of_a_program_is_refused(command):
    with pytest.raises(InvalidInput, match="would be read as code"):
        in_command(command, "a'); print('b")


def test_a_program_gets_an_odd_item_as_an_argument_or_a_harmless_one_in_its_text(tmp_path):
    python = f"{shlex.quote(sys.executable)} -S -c"
    check = in_command(f"{python} 'import sys; print(sys.argv[1])' {{item}}", "it's")
    assert output(check, tmp_path) == "it's\n"
    assert output(in_command(f"{python} \"print('{{item}}')\"", "a b"), tmp_path) == "a b\n"


def test_a_path_is_no_option_in_a_check_and_no_pattern_in_touches():
    spec = Spec("Port {item}", verify=("cat {item}",), touches=("{item}",))
    dashed, odd, broken = Template(spec, "*").cards({}, ["-rf", "[id]*?.py", "a\nb"])
    assert dashed.spec.verify == ("cat ./-rf",)
    assert globs.covers(odd.spec.touches, "[id]*?.py")
    assert not globs.covers(odd.spec.touches, "ixx.py")
    assert broken.spec.title == "Port a b"


@pytest.mark.parametrize(
    ("each", "items"),
    [
        ("src/*.py", ["src/a.py", "src/b.py"]),
        ("./apps", ["apps/a/x.py", "apps/b/deep/y.py"]),
        ("**/y.py", ["apps/b/deep/y.py"]),
        ("apps/*/", ["apps/a", "apps/b"]),
        ([" one\r", "", "two", "one"], ["one", "two"]),
    ],
)
def test_the_items(each, items):
    assert [card.item for card in Template(PORT, each).cards({}, TRACKED)] == items


@pytest.mark.parametrize(
    ("template", "error"),
    [
        (Template(PORT, "lib/*.py"), "matches nothing"),
        (Template(PORT, ""), "matches nothing"),
        (Template(PORT, [" "]), "has nothing"),
        (Template(PORT, list(map(str, range(MAX_ITEMS + 1)))), "limit is 5,000"),
        (Template(Spec("Port"), "src"), "the same task"),
        (Template(PORT, "src", pilots=-1), "-1 pilots"),
        (Template(PORT, ["a\udcff"]), "With the item .* not UTF-8"),
    ],
)
def test_a_bad_template_is_refused(template, error):
    with pytest.raises(InvalidInput, match=error):
        template.cards({}, TRACKED)


def test_ids_are_valid_and_distinct_whatever_the_items():
    items = [*NAMES, "a/b", "a-b", "A/B", "日本", "中国", "x.lock", "deep/" * 40 + "end.py"]
    cards = Template(Spec("Port {item}", group="g" * 64), items).cards({}, [])
    assert len({card.id.lower() for card in cards}) == len(items)
    for card in cards:
        ids.check_id(card.id)
    assert cards[-1].id.endswith("deep-end-py")


def test_adding_it_again_makes_only_the_missing_cards_and_no_new_pilot():
    board = board_of(Template(PORT, ["b", "c", "d"], pilots=2).missing({}, []))
    assert [card.is_pilot for card in board.values()] == [True, True, False]
    (new,) = Template(PORT, ["a", "b", "c", "d"]).missing(board, [])
    assert (new.id, new.spec.group, new.is_follower) == ("port-a", "port", True)


def test_another_title_gets_another_group_and_cannot_take_this_one():
    start = "Convert all the old tests of {item} to "
    board = board_of(Template(Spec(start + "pytest"), ["a"]).missing({}, []))
    (first,) = board.values()
    again = Template(Spec(start + "anyio"), ["a"])
    board |= board_of(again.missing(board, []))
    assert len({card.spec.group for card in board.values()}) == 2
    assert not again.missing(board, [])
    with pytest.raises(InvalidInput, match="another title"):
        Template(Spec("Lint {item}", group=first.spec.group), ["a"]).missing(board, [])
