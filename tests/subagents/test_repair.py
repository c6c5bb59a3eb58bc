"""Calls that a model got nearly right."""

import json

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from board.messages import Message
from subagents.messages import Prefix, Reply
from subagents.repair import repair
from subagents.text_calls import with_repaired_calls
from subagents.tool_names import meant_tool

SCHEMA = {
    "properties": {
        "path": {"type": "string"},
        "content": {"type": "string"},
        "limit": {"type": "integer"},
        "after": {"type": "array", "items": {"type": "string"}},
        "command": {"type": "string"},
        "background": {"type": "boolean"},
        "range": {"type": "object", "properties": {"to": {"type": "integer"}}},
    }
}
PREFIX = Prefix([{"name": "write", "parameters": SCHEMA}], "")

quick = settings(max_examples=300, deadline=None, derandomize=True, database=None)
awkward = ["\n", "\t", '"', "'", "\\", "\\n", ",}", "```", "</tool_call>", "#", "é", "5", " ", "a"]
texts = st.lists(st.sampled_from(awkward), max_size=8).map("".join)
values = st.fixed_dictionaries(
    {"path": texts, "content": texts},
    optional={"limit": st.integers(), "after": st.lists(texts, max_size=2)},
)


def with_raw_newlines(given):
    marked = {k: v.replace("\n", "¶") if isinstance(v, str) else v for k, v in given.items()}
    return json.dumps(marked, ensure_ascii=False).replace("¶", "\n")


SLIPS = [
    lambda given: json.dumps(json.dumps(given)),
    lambda given: f"```json\n{json.dumps(given)}\n```",
    lambda given: json.dumps(given)[:-1] + ", }",
    lambda given: json.dumps(
        {k: v if isinstance(v, str) else json.dumps(v) for k, v in given.items()}
    ),
    lambda given: json.dumps({"file_path" if k == "path" else k: v for k, v in given.items()}),
    with_raw_newlines,
    repr,
]


def calls_in(text):
    message = with_repaired_calls(Reply(Message("assistant", text)), PREFIX).message
    return message.text, [(call.name, call.values) for call in message.calls]


@quick
@given(values, st.sampled_from(SLIPS))
def test_a_slip_is_repaired_to_exactly_what_was_meant(meant, slip):
    assert json.loads(repair(slip(meant), SCHEMA)) == meant


@quick
@given(values, st.sampled_from([None, 2]))
def test_good_arguments_keep_their_bytes(meant, indent):
    text = json.dumps(meant, indent=indent)
    assert repair(text, SCHEMA) == text


@quick
@given(values, st.sampled_from([json.dumps, repr]), st.data())
def test_half_of_a_call_is_never_completed(meant, write, data):
    half = write(meant)[: data.draw(st.integers(0, len(write(meant)) - 1))]
    assert repair(half, SCHEMA) == half
    _, calls = calls_in(f'<tool_call>{{"name": "write", "arguments": {half}')
    assert calls == [("write", None)]


@quick
@given(st.text("{}[]\"':,\\ a1\n#-", max_size=20))
def test_any_text_stays_or_becomes_an_object(text):
    repaired = repair(text, SCHEMA)
    assert repaired == text or isinstance(json.loads(repaired), dict)


@pytest.mark.parametrize(
    "text",
    [
        r'{"content": "\d+\b"}',
        '{"content": "a", "content": "b",}',
        '{"content": "say ""hi"" now"}',
        '{"content": "a"} {"content": "b"}',
        '{"content": "a"} # and b"}',
        '{"limit": "1.5"}',
        '{"content": 1.10}',
        '{"content": ["a", "b"]}',
        '{"path": "a.yaml", "content": {"a": 1}}',
        '{"command": ["ls -l", "pwd"]}',
        json.dumps({"after": '["a", "b"'}),
    ],
)
def test_what_would_need_a_guess_is_left_alone(text):
    assert repair(text, SCHEMA) == text


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ({"content": 404, "after": 7}, {"content": "404", "after": ["7"]}),
        ({"path": ["a"], "after": [1, "b"]}, {"path": "a", "after": ["1", "b"]}),
        ({"command": ["bash", "-lc", "ls | wc"]}, {"command": "bash -lc 'ls | wc'"}),
        ({"run_in_background": 1}, {"background": True}),
        ({"background": "False"}, {"background": False}),
        ({"range": {"to": "5"}}, {"range": {"to": 5}}),
        ({"arguments": {"file": "a"}}, {"path": "a"}),
        (
            {"path": "a.json", "content": {"a": 1}},
            {"path": "a.json", "content": '{\n  "a": 1\n}\n'},
        ),
    ],
)
def test_a_value_of_the_wrong_type_is_converted(given, meant):
    assert json.loads(repair(json.dumps(given), SCHEMA)) == meant


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("write<|channel|>commentary", "write"),
        ("functions.write", "write"),
        (" Write\n", "write"),
        ("write()", "write"),
        ("WriteFile", "write"),
        ("addCard", "add_card"),
        ("mcp__jira__get_issue", "jira__get_issue"),
        ("jira.get_issue", "jira__get_issue"),
        ("get_issue", "jira__get_issue"),
        ("read_file", "disk__read_file"),
        *((name, name) for name in ("close", "wirte", "shell", "", "<|call|>")),
    ],
)
def test_a_tools_name_is_mended_only_if_it_can_mean_one_tool(given, meant):
    servers = ["jira__get_issue", "jira__close", "disk__close", "disk__read_file"]
    assert meant_tool(given, ["read", "write", "add_card", *servers]) == meant


@pytest.mark.slow
@quick
@given(st.lists(values, min_size=1, max_size=3))
def test_hermes_calls_are_recovered_from_text(meant):
    calls = (json.dumps({"name": "write", "arguments": each}) for each in meant)
    text = "On it.\n" + "\n".join(f"<tool_call>\n{call}\n</tool_call>" for call in calls)
    assert calls_in(text) == ("On it.", [("write", each) for each in meant])


@pytest.mark.slow
@quick
@given(values, st.booleans())
def test_qwens_calls_are_recovered_from_text(meant, wrapped):
    assume(all(meant.values()))
    given = {k: v if isinstance(v, str) else json.dumps(v) for k, v in meant.items()}
    parameters = "".join(f"<parameter={k}>\n{v}\n</parameter>\n" for k, v in given.items())
    call = f"<function=write>\n{parameters}</function>"
    assert calls_in(f"<tool_call>\n{call}\n</tool_call>" if wrapped else call) == (
        "",
        [("write", meant)],
    )


def test_a_reply_that_is_one_call_is_one():
    text = '```json\n{"name": "write", "arguments": {"path": "a"}}\n```'
    assert calls_in(text) == ("", [("write", {"path": "a"})])


@pytest.mark.parametrize(
    "around",
    ["Like so:\n```\n{}\n```", "<think>Maybe {}</think>", "Use `{}`.", "Or {}? No.</think>"],
)
def test_a_call_that_is_only_quoted_or_thought_is_none(around):
    text = around.format('<tool_call>{"name": "write", "arguments": {}}</tool_call>')
    assert calls_in(text) == (text, [])


def test_an_unclosed_value_does_not_swallow_the_next():
    text = (
        "<function=write>\n<parameter=path>\na\n<parameter=content>\nb\n</parameter>\n</function>"
    )
    assert calls_in(text)[1] == [("write", None)]
