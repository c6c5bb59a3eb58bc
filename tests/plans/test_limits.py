"""Damaged, oversized and absurd plans are refused with a message."""

import pytest

from board.errors import InvalidInput
from board.plans.reading import read_plan

ALIASES = ", ".join(["&a0 []", *(f"&a{n + 1} [*a{n}]" for n in range(1500))])
MISTAKES = {
    "deep key": (".toml", f"\n{'a.' * 10_000}a = 1", "line 2: A key is nested more than 20"),
    "deep quoted header": (".toml", "[" + "'a' . \"b\"." * 5000 + "c]", "nested more than 20"),
    "key after strings": (".toml", 'a = """\\""""\nb = \'\\\'\n' + "c." * 30, "line 3: A key"),
    "many dotted keys": (".toml", "a.a.a.a.a.a = 1\n" * 50_000, "200,000 dots"),
    "long number": (".toml", f"[[cards]]\ntitle = 0x{'f' * 5000}", "more than 100 digits"),
    "priority": (".yaml", f"- {{title: a, priority: {'9' * 400}}}", "priority is wrong"),
    "deep aliases": (".yaml", f"- {{title: a, body: [{ALIASES}], id: *a1500}}", "nested"),
    "brief": (".json", '{"brief": "\\ud800", "cards": []}', "half of a character"),
}


@pytest.mark.parametrize(("suffix", "text", "message"), MISTAKES.values(), ids=MISTAKES)
def test_an_absurd_plan_is_refused(suffix, text, message):
    with pytest.raises(InvalidInput, match=message):
        read_plan(text, suffix)


@pytest.mark.parametrize("quote", ['"', "'", '"""', "'''"])
def test_strings_and_comments_may_hold_dots_and_digits(quote):
    body = f"{'a.' * 100} {'9' * 200}"
    plan = read_plan(f"[[cards]] # it's {body}\ntitle = 'a'\nbody = {quote}{body}{quote}", ".toml")
    assert plan.entries[0].card.body == body
