"""Cache marks for Chat Completions. Through OpenRouter, some models cache only up to a mark."""

from collections.abc import Sequence

from subagents.inference.apis import Json

CACHE_MARK = {"type": "ephemeral"}


def with_cache_marks(messages: Sequence[Json]) -> list[Json]:
    """Mark the shared prefix, the end of the previous request, and the end of this one.

    Claude looks for a hit only 20 blocks back from a mark, and one turn may add more than that.
    A mark on the whole request would be simpler, but not every provider takes one.
    """
    replies = [index for index, each in enumerate(messages) if each["role"] == "assistant"]
    ends = {_last_text(messages[:end]) for end in (1, *replies[-1:], len(messages))}
    return [_marked(each) if index in ends else each for index, each in enumerate(messages)]


def _last_text(messages: Sequence[Json]) -> int | None:
    """An empty text cannot carry a mark."""
    inputs = (index for index, each in enumerate(messages) if each["role"] != "assistant")
    return max((i for i in inputs if _parts(messages[i])[-1]["text"].strip()), default=None)


def _marked(message: Json) -> Json:
    *before, last = _parts(message)
    return message | {"content": [*before, last | {"cache_control": CACHE_MARK}]}


def _parts(message: Json) -> list[Json]:
    content = message["content"]
    return content if isinstance(content, list) else [{"type": "text", "text": content}]
