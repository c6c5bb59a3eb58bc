"""OpenAI's Chat Completions, for the scripted server. The other APIs are translated into it."""

import json


class Refused(Exception):
    """The real API would answer this request with HTTP 400."""


def to_chat(body):
    return body


def error(step):
    return {"error": {"message": step.text, **({"code": step.code} if step.code else {})}}


def stream(step, body, turn, usage):
    """The frames of a reply, and those that end it."""

    def chunk(*choices, **more):
        head = {"id": f"chat-{turn}", "object": "chat.completion.chunk", "model": body.get("model")}
        return frame({**head, "choices": [{"index": 0, **each} for each in choices], **more})

    ending = chunk({"delta": {}, "finish_reason": step.finish_reason})
    said = [chunk({"delta": delta}) for delta in _deltas(step, turn)]
    return said, [ending, chunk(usage=usage), "data: [DONE]\n\n"]


def whole(step, body, turn, usage):
    """The reply to a request that did not ask for a stream."""
    chat = Conversation()
    chat.say("assistant", step.text)
    for index, (name, arguments) in enumerate(step.calls):
        chat.call(f"c{turn}-{index}", name, arguments)
    choice = {"index": 0, "message": chat.messages[0], "finish_reason": step.finish_reason}
    head = {"id": f"chat-{turn}", "object": "chat.completion", "model": body.get("model")}
    return {**head, "choices": [choice], "usage": usage}


def _deltas(step, turn):
    yield from step.deltas
    if step.thought:
        yield {"reasoning": step.thought}
    yield {"content": step.text}
    for index, (name, arguments) in enumerate(step.calls):
        head, tail = halves(arguments)
        first = {"name": name, "arguments": head}
        yield {"tool_calls": [{"index": index, "id": f"c{turn}-{index}", "function": first}]}
        yield {"tool_calls": [{"index": index, "function": {"arguments": tail}}]}


def frame(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def text_of(content):
    """Content is either a string or a list of parts."""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if "text" in part)


def cache_counts(usage):
    """The tokens read from the cache, and those written to it."""
    details = usage.get("prompt_tokens_details") or {}
    return details.get("cached_tokens", 0), details.get("cache_write_tokens", 0)


class Conversation:
    """Builds chat messages from a flat series of parts. Neighbours of one role are joined."""

    def __init__(self):
        self.messages = []

    def say(self, role, text, key="content"):
        message = self._last(role)
        message[key] = "\n".join(filter(None, [message.get(key), text]))

    def call(self, call_id, name, arguments):
        function = {"name": name, "arguments": arguments}
        calls = self._last("assistant").setdefault("tool_calls", [])
        calls.append({"id": call_id, "type": "function", "function": function})

    def answer(self, call_id, content):
        self.messages.append({"role": "tool", "tool_call_id": call_id, "content": text_of(content)})

    def request(self, model, functions, max_tokens):
        tools = [{"type": "function", "function": function} for function in functions]
        optional = {"tools": tools, "max_tokens": max_tokens}
        given = {key: value for key, value in optional.items() if value}
        return {"model": model, "messages": self.messages, **given}

    def _last(self, role):
        if not self.messages or self.messages[-1]["role"] != role:
            self.messages.append({"role": role, "content": ""})
        return self.messages[-1]
