"""Anthropic's Messages API, for the scripted server."""

import hashlib
import itertools
import json
import re

from tests.support.chat_api import Conversation, Refused, cache_counts, frame, halves, text_of

_ERRORS = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def to_chat(body):
    _check_marks(body)
    _check_tools(body.get("tools", ()))
    _check_messages(body["messages"])
    chat = Conversation()
    if body.get("system"):
        chat.say("system", text_of(body["system"]))
    parts = _parts(body["messages"])
    for index, (role, block) in enumerate(parts):
        _check_block(block, parts[:index])
        _add(chat, role, block)
    functions = [{**tool, "parameters": tool.get("input_schema")} for tool in body.get("tools", ())]
    return chat.request(body["model"], functions, body["max_tokens"])


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _parts(messages):
    """Each block with its role. Cache marks move from turn to turn, so they are left out."""
    return [
        (message["role"], {key: value for key, value in block.items() if key != "cache_control"})
        for message in messages
        for block in _blocks(message["content"])
    ]


def _add(chat, role, block):
    match block["type"]:
        case "text":
            chat.say(role, block["text"])
        case "thinking":
            chat.say(role, block["thinking"], "reasoning")
        case "tool_use":
            chat.call(block["id"], block["name"], json.dumps(block["input"]))
        case "tool_result":
            chat.answer(block["tool_use_id"], block.get("content", ""))


def _check_marks(body):
    blocks = [block for message in body["messages"] for block in _blocks(message["content"])]
    markable = [body, *body.get("tools", ()), *_blocks(body.get("system", [])), *blocks]
    if (marks := sum(bool(each.get("cache_control")) for each in markable)) > 4:
        raise Refused(f"A maximum of 4 blocks with cache_control may be provided. Found {marks}.")


def _check_tools(tools):
    pattern = "^[a-zA-Z0-9_.-]{1,64}$"
    for tool in tools:
        if not all(re.match(pattern, name) for name in tool["input_schema"].get("properties", ())):
            raise Refused(
                f"input_schema.properties: Property keys should match pattern '{pattern}'"
            )


def _check_messages(messages):
    if not all(message["content"] for message in messages):
        raise Refused("messages: all messages must have non-empty content")
    # The API joins neighbouring messages of one role.
    turns = itertools.groupby(_parts(messages), key=lambda part: part[0])
    blocks = [[block for _, block in parts] for _, parts in turns]
    for turn, following in itertools.pairwise([*blocks, []]):
        asked = {block["id"] for block in turn if block["type"] == "tool_use"}
        if missing := asked - {block.get("tool_use_id") for block in following}:
            raise Refused(f"`tool_use` ids were found without `tool_result` blocks: {missing}")


def _check_block(block, before):
    match block:
        case {"type": "text", "text": text} if not text.strip():
            raise Refused("messages: text content blocks must be non-empty")
        case {"type": "tool_use", "id": call_id} if not re.fullmatch("[a-zA-Z0-9_-]+", call_id):
            raise Refused("tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'")
        case {"type": "thinking", "thinking": thought}:
            if block.get("signature") != _signature(thought, before):
                raise Refused("messages: Invalid `signature` in `thinking` block")


def _signature(thought, before):
    return hashlib.sha256(json.dumps([thought, before], sort_keys=True).encode()).hexdigest()


def error(step):
    said = {"type": _ERRORS.get(step.status, "api_error"), "message": step.text}
    if step.code:
        is_type = step.code in (*_ERRORS.values(), "api_error")
        said |= {"type": step.code} if is_type else {"details": {"error_code": step.code}}
    return {"type": "error", "error": said}


def stream(step, body, turn, usage):
    """The frames of a reply, and those that end it."""
    message = {"id": f"msg_{turn}", "type": "message", "role": "assistant", "model": body["model"]}
    message |= {"content": [], "stop_reason": None, "usage": _prompt_usage(usage or {})}
    events = [{"type": "message_start", "message": message}, {"type": "ping"}, *step.deltas]
    for index, (block, deltas) in enumerate(_reply(step, body, turn)):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    said = {"output_tokens": (usage or {}).get("completion_tokens", 0)}
    ending = {"type": "message_delta", "delta": {"stop_reason": _stop_reason(step)}, "usage": said}
    return [*map(frame, events)], [frame(ending), frame({"type": "message_stop"})]


def _reply(step, body, turn):
    """Each block as it starts, with the deltas that fill it."""
    if step.thought:
        signature = _signature(step.thought, _parts(body["messages"]))
        deltas = [{"type": "thinking_delta", "thinking": half} for half in halves(step.thought)]
        deltas.append({"type": "signature_delta", "signature": signature})
        yield {"type": "thinking", "thinking": "", "signature": ""}, deltas
    if step.text:
        deltas = [{"type": "text_delta", "text": half} for half in halves(step.text)]
        yield {"type": "text", "text": ""}, deltas
    for index, (name, arguments) in enumerate(step.calls):
        deltas = [{"type": "input_json_delta", "partial_json": half} for half in halves(arguments)]
        yield {"type": "tool_use", "id": f"c{turn}-{index}", "name": name, "input": {}}, deltas


def _stop_reason(step):
    usual = "tool_use" if step.calls else "end_turn"
    reasons = {"tool_calls": usual, "stop": usual, "length": "max_tokens"}
    return reasons.get(step.finish_reason, step.finish_reason)


def _prompt_usage(usage):
    read, written = cache_counts(usage)
    return {
        "input_tokens": usage.get("prompt_tokens", 0) - read - written,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
        "output_tokens": 1,
    }
