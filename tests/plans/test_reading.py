"""Plan files, as people really save them."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from board.errors import InvalidInput
from board.plans.document import MAX_CARDS
from board.plans.matching import match
from board.plans.reading import read_plan
from fleet.config.json_schemas import schema_of
from fleet.text_files import decode

ROOT = Path(__file__).parents[2]
SAME_PLAN = {
    ".yaml": """
cards:
  - {id: docs, title: "Document é, it", after: parse, touches: ["docs/**"]}
  - id: parse
    title: Parse
    body: |
      One; two
      three
    verify: test -f a, b
    priority: 2
    review: yes
""",
    ".json": """[
  {"id": "docs", "title": "Document é, it", "after": ["parse"], "touches": "docs/**", "body": null},
  {"ID": "parse", "Title": "Parse", "body": "One; two\\nthree", "verify": "test -f a, b",
   "priority": "2", "review": true}
]""",
    ".toml": """
[[cards]]
id = "docs"
title = "Document é, it"
after = "parse"
touches = ["docs/**"]
[[cards]]
id = "parse"
title = "Parse"
body = "One; two\\nthree"
verify = ["test -f a, b"]
priority = 2
review = true
""",
    ".csv": """id,title,body,after,verify,touches,priority,review
docs,"Document é, it",,parse,,docs/**,,
parse,Parse,"One; two
three",,"test -f a, b",,2,TRUE
""",
    ".CSV": """Our plan;;;
;;;

 ID ;TITLE;Body;After;Verify;Touches;Priority;Review;;
docs;Document é, it;;Parse;;docs/**
;;;;
parse;Parse;"One; two
three";;test -f a, b;;2;x;;
""",
    ".tsv": "id\ttitle\tbody\tafter\tverify\ttouches\tpriority\treview\n"
    "docs\tDocument é, it\t\tparse\t\tdocs/**\t\t\n"
    'parse\tParse\t"One; two\nthree"\t\ttest -f a, b\t\t2\tyes\n',
}
SAVED_AS = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "legacy": lambda text: text.encode("cp1252"),
    "pasted": lambda text: f"```\n{text}\n```\n".encode(),
}


def cards(text, suffix=""):
    return match(read_plan(text, suffix), {}).added


@pytest.mark.parametrize("saved", SAVED_AS)
@pytest.mark.parametrize("suffix", SAME_PLAN)
def test_every_format_gives_the_same_cards(suffix, saved):
    text = decode(SAVED_AS[saved](SAME_PLAN[suffix]))
    docs, parse = cards(text, suffix)
    assert (docs.id, docs.spec.title, docs.spec.after) == ("docs", "Document é, it", ("parse",))
    assert (parse.spec.body, parse.spec.verify) == ("One; two\nthree", ("test -f a, b",))
    assert (docs.spec.touches, parse.spec.priority, parse.spec.review) == (("docs/**",), 2, True)
    assert cards(text) == [docs, parse]  # as from standard input


def test_scalars_stay_as_typed():
    (card,) = cards("- {id: 010, title: no, body: 3.10, verify: true}", ".yml")
    assert (card.id, card.spec.title, card.spec.body, card.spec.verify) == (
        "010",
        "no",
        "3.10",
        ("true",),
    )
    assert cards('[{"id": 7, "title": 3.10}]', ".json")[0].spec.title == "3.10"


def test_anchors_may_share_settings():
    _, second = cards("- &base {title: A, verify: make}\n- {<<: *base, title: B}")
    assert (second.spec.title, second.spec.verify) == ("B", ("make",))


def test_a_checklist():
    text = (
        "# Plan\n\n- [x] Done\n  - [ ] Part of it\n- [ ] First\n  Some text.\n\n    indented\n"
        "  - [ ] a step\nProse.\n```\n- [ ] An example\n```\n<!--\n- [ ] Later\n-->\n"
        "1. [ ] Second\n- [link](x)\n"
    )
    assert [(card.spec.title, card.spec.body) for card in cards(text, ".md")] == [
        ("First", "Some text.\n\n  indented\n- [ ] a step"),
        ("Second", ""),
    ]


def test_the_issues_that_gh_lists():
    (card,) = cards(json.dumps([{"number": 12, "title": "Crash", "body": "a\r\nb", "labels": []}]))
    assert (card.id, card.spec.body) == ("issue-12", "a\nb") and cards("[]\n") == []


BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{name}: &{name} [{', '.join([f'*{last}'] * 9)}]\n"
    for last, name in zip("abcdefghijk", "bcdefghijkl", strict=True)
)


@pytest.mark.parametrize(
    ("suffix", "text", "said"),
    [
        (
            ".yaml",
            "- title: A\n- titel: B",
            "line 2: There is no key 'titel'.\nDid you mean 'title'",
        ),
        (".yaml", "- title: Fix: this", "line 1: This is not valid YAML"),
        (".yaml", "- title: A\n  title: B", "given twice"),
        (".yaml", "- id: a b\n  title: A", "line 1: 'a b' cannot be a card's id"),
        (".yaml", "- {title: A, priority: high}", "priority is wrong: high"),
        (".yaml", "- {title: A, touches: *.py}", "line 1"),
        (
            ".yaml",
            "- {id: a, title: A}\n- {id: A, title: B}",
            "line 2: The id 'A' is used at line 1",
        ),
        (".yaml", "- {id: parse, title: A}\n- {title: B, after: prase}", "Did you mean 'parse'"),
        (".yaml", "- {id: a, title: A, after: b}\n- {id: b, title: B, after: a}", "cycle"),
        (".yaml", "tasks: []", "no key 'tasks'"),
        (".yaml", "", "no plan"),
        (".yaml", BOMB, "aliases"),
        (".yaml", "[" * 100_000, "nest"),
        (".yaml", "[" * 30 + "]" * 30, "nested"),
        (".json", "[" * 100_000, "nested"),
        (".toml", "a = " + "[" * 100_000, "nested"),
        (".json", '[{"title": "A"},\n{"body": "B"}]', "card 2: This card has no title"),
        (".json", '[\n{"title": "A",}]', "line 2"),
        (".json", json.dumps(["A"] * (MAX_CARDS + 1)), "over 50,000 cards"),
        (".csv", "name\nA", "column named title"),
        (".csv", "id,title\na,One, two", "line 2: Column 3"),
        (".csv", 'id,title\na,"One\nb,Two', "line 2"),
        (".md", "Just prose.", "- [ ]"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_names_its_place_and_a_fix(suffix, text, said):
    with pytest.raises(InvalidInput) as error:
        cards(text, suffix)
    assert said in str(error.value) and error.value.fix


pieces = [
    "title",
    "id",
    "cards",
    "after",
    ": ",
    "- ",
    "\n",
    "  ",
    ",",
    '"',
    "[",
    "]",
    "{",
    "}",
    "a",
    "=",
    "&a ",
    "*a",
    "<<",
    "[ ]",
    "\0",
]


@settings(max_examples=400, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.sampled_from(pieces), max_size=14).map("".join),
    st.sampled_from(["", ".md", *SAME_PLAN]),
)
def test_any_text_gives_cards_or_an_error_with_a_fix(text, suffix):
    try:
        assert all(card.spec.title for card in cards(text, suffix))
    except InvalidInput as error:
        assert error.fix


@pytest.mark.parametrize("kind", ["plan", "config"])
def test_the_published_schemas_are_the_models(kind):
    assert json.loads((ROOT / f"schemas/{kind}.json").read_text()) == schema_of(kind)


def test_the_schemas_take_what_fleet_takes():
    plan, config = (jsonschema.Draft202012Validator(schema_of(kind)) for kind in ("plan", "config"))
    plan.validate(yaml.safe_load((ROOT / "examples/plans/retries.yaml").read_text()))
    config.validate({"verify": "make", "jobs": "auto", "workspace": {"copy": [".env"]}})
    assert not plan.is_valid([{"titel": "A"}]) and not config.is_valid({"limits": {"turn": 1}})


@pytest.mark.parametrize(
    "example", sorted(ROOT.glob("examples/plans/*")), ids=lambda path: path.name
)
def test_the_examples_are_plans(example):
    assert len(cards(example.read_text(), example.suffix)) >= 3
