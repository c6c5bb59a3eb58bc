"""OpenAI's Responses API, for the scripted server."""

import hashlib

from tests.support.chat_api import Conversation, Refused, cache_counts, frame, halves, text_of

_INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}


def to_chat(body):
    chat = Conversation()
    if body.get("instructions"):
        chat.say("system", body["instructions"])
    given = body["input"]
    for item in [{"role": "user", "content": given}] if isinstance(given, str) else given:
        _add(chat, item)
    functions = [{"name": tool["type"], **tool} for tool in body.get("tools") or ()]
    return chat.request(body["model"], functions, body.get("max_output_tokens"))


def _add(chat, item):
    match item.get("type", "message"):
        case "message":
            role = "system" if item["role"] == "developer" else item["role"]
            chat.say(role, text_of(item["content"]))
        case "reasoning":
            thought = text_of(item["summary"])
            if item.get("encrypted_content") != _encrypted(thought):
                raise Refused("The encrypted content of a reasoning item could not be verified.")
            chat.say("assistant", thought, "reasoning")
        case "function_call":
            chat.call(item["call_id"], item["name"], item["arguments"])
        case "function_call_output":
            chat.answer(item["call_id"], item["output"])
        case "additional_tools":
            pass
        case other:
            raise Refused(f"Invalid value: '{other}'.")


def _encrypted(thought):
    return hashlib.sha256(thought.encode()).hexdigest()


def error(step):
    kind = "server_error" if step.status >= 500 else "invalid_request_error"
    return {"error": {"message": step.text, "type": kind, "param": None, "code": step.code}}


def stream(step, body, turn, usage):
    """The frames of a reply, and those that end it."""
    response = {"id": f"resp_{turn}", "object": "response", "created_at": 0, "model": body["model"]}
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "output": []}
    events = [{"type": "response.created", "response": {**response, "status": "in_progress"}}]
    events += step.deltas
    items = list(_items(step, turn))
    for index, item in enumerate(items):
        events += [{**event, "output_index": index} for event in _events(item)]
    events.append(_ending(step, {**response, "output": items, "usage": _usage(usage)}))
    frames = [frame({**event, "sequence_number": n}) for n, event in enumerate(events)]
    return frames[:-1], frames[-1:]


def _items(step, turn):
    if step.thought:
        summary = [{"type": "summary_text", "text": step.thought}]
        secret = _encrypted(step.thought)
        yield {
            "type": "reasoning",
            "id": f"rs_{turn}",
            "summary": summary,
            "encrypted_content": secret,
        }
    if step.text:
        content = [{"type": "output_text", "text": step.text, "annotations": []}]
        phase = "commentary" if step.calls else "final_answer"
        message = {"type": "message", "id": f"msg_{turn}", "role": "assistant", "phase": phase}
        yield {**message, "status": "completed", "content": content}
    for index, (name, arguments) in enumerate(step.calls):
        ids = {"id": f"fc_{turn}-{index}", "call_id": f"c{turn}-{index}"}
        namespace, _, name = name.rpartition(".")
        call = {"name": name, "arguments": arguments} | (
            {"namespace": namespace} if namespace else {}
        )
        yield {"type": "function_call", **ids, **call, "status": "completed"}


def _events(item):
    empty, filling = {
        "reasoning": ({"summary": [], "encrypted_content": None}, _summary_events),
        "message": ({"content": [], "status": "in_progress"}, _text_events),
        "function_call": ({"arguments": "", "status": "in_progress"}, _argument_events),
    }[item["type"]]
    yield {"type": "response.output_item.added", "item": item | empty}
    for kind, fields in filling(item):
        yield {"type": f"response.{kind}", "item_id": item["id"], **fields}
    yield {"type": "response.output_item.done", "item": item}


def _summary_events(item):
    place = {"summary_index": 0}
    return _part_events(
        item["summary"][0], "reasoning_summary_part", "reasoning_summary_text", place
    )


def _text_events(item):
    place = {"content_index": 0, "logprobs": []}
    return _part_events(item["content"][0], "content_part", "output_text", place)


def _part_events(part, part_kind, text_kind, place):
    yield f"{part_kind}.added", {**place, "part": {**part, "text": ""}}
    for half in halves(part["text"]):
        yield f"{text_kind}.delta", {**place, "delta": half}
    yield f"{text_kind}.done", {**place, "text": part["text"]}
    yield f"{part_kind}.done", {**place, "part": part}


def _argument_events(item):
    for half in halves(item["arguments"]):
        yield "function_call_arguments.delta", {"delta": half}
    yield "function_call_arguments.done", {"arguments": item["arguments"]}


def _ending(step, response):
    reason = _INCOMPLETE.get(step.finish_reason)
    status = "incomplete" if reason else "completed"
    details = {"status": status, "incomplete_details": reason and {"reason": reason}}
    return {"type": f"response.{status}", "response": response | details}


def _usage(usage):
    if not usage:
        return None
    read, written = cache_counts(usage)
    return {
        "input_tokens": usage["prompt_tokens"],
        "input_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
        "output_tokens": usage["completion_tokens"],
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": usage["prompt_tokens"] + usage["completion_tokens"],
    }
