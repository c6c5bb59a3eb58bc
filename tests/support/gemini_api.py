"""Google's Gemini API, for the scripted server. It has only what Gemini CLI needs."""

import json

from tests.support.chat_api import Conversation, cache_counts, frame, text_of


def to_chat(body):
    chat = Conversation()
    if system := body.get("systemInstruction"):
        chat.say("system", text_of(system["parts"]))
    for content in body["contents"]:
        for part in content["parts"]:
            _add(chat, "assistant" if content["role"] == "model" else "user", part)
    functions = [each for tool in body.get("tools", ()) for each in tool["functionDeclarations"]]
    return chat.request(None, functions, None)


def _add(chat, role, part):
    match part:
        case {"text": text}:
            chat.say(role, text)
        case {"functionCall": call}:
            chat.call(call.get("id"), call["name"], json.dumps(call["args"]))
        case {"functionResponse": result}:
            chat.answer(result.get("id"), json.dumps(result["response"]))


def error(step):
    return {"error": {"code": step.status, "message": step.text}}


def stream(step, _body, turn, usage):
    """The frames of a reply, and those that end it."""
    parts = [{"text": step.text}] if step.text else []
    for index, (name, arguments) in enumerate(step.calls):
        call = {"id": f"c{turn}-{index}", "name": name, "args": json.loads(arguments)}
        parts.append({"functionCall": call})
    counts = {
        "promptTokenCount": usage["prompt_tokens"],
        "cachedContentTokenCount": cache_counts(usage)[0],
        "candidatesTokenCount": usage["completion_tokens"],
        "totalTokenCount": usage["prompt_tokens"] + usage["completion_tokens"],
    }
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    return [], [frame({"candidates": [candidate], "usageMetadata": counts})]
