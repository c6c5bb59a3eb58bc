"""Changes to a request that a server has refused. No I/O.

Servers differ in what they take, and a proxy hides which server is behind it. So fleet sends its
best request first. If the refusal names a part that the request can do without, fleet adjusts that
part and tries again.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto


class Adjustment(Enum):
    # Set no limit on the reply. The prompt's size was an estimate, so the limit may be too high.
    REST_OF_WINDOW = auto()
    # Send earlier replies as if another model had given them: text and calls, with new ids.
    PLAIN_HISTORY = auto()
    # Put a note in each image's place: in this request, or in all since the model takes none.
    SKIP_IMAGES = auto()
    NO_IMAGES = auto()
    # Give placeholders to the earlier replies that lack these.
    FILL_SIGNATURES = auto()
    FILL_REASONING = auto()
    PLAIN_SCHEMAS = auto()
    MAX_COMPLETION_TOKENS = auto()
    NO_STRICT = auto()
    NO_FORCED_CALL = auto()
    NO_JSON_REPLY = auto()
    NO_LOW_EFFORT = auto()
    NO_EFFORT = auto()
    NO_REASONING = auto()
    NO_THINKING_ROOM = auto()
    NO_TEMPERATURE = auto()
    NO_CACHE_MARKS = auto()
    NO_CACHE_KEY = auto()
    NO_SESSION = auto()
    NO_INCLUDE = auto()
    NO_THINKING_BUDGET = auto()
    NO_STREAM_OPTIONS = auto()
    NO_STREAM_INTERVAL = auto()
    NO_PARALLEL_CALLS = auto()
    NO_PRIORITY = auto()


# These concern one conversation. The others hold for every later request to the server.
FOR_ONE_CONVERSATION = frozenset(
    {Adjustment.REST_OF_WINDOW, Adjustment.PLAIN_HISTORY, Adjustment.SKIP_IMAGES}
)

# These only leave a field out of the body, when a refusal names that field.
OMITTED_FIELDS = {
    Adjustment.NO_INCLUDE: "include",
    Adjustment.NO_THINKING_BUDGET: "thinking_token_budget",
    Adjustment.NO_CACHE_KEY: "prompt_cache_key",
    Adjustment.NO_SESSION: "session_id",
    Adjustment.NO_STREAM_OPTIONS: "stream_options",
    Adjustment.NO_STREAM_INTERVAL: "stream_interval",
    Adjustment.NO_PARALLEL_CALLS: "parallel_tool_calls",
    Adjustment.NO_PRIORITY: "priority",
}

_EFFORT = r"effort|adaptive|thinking\.type|not support thinking|output_config"
# What a refusal says, and what may help. They are tried in this order.
_REMEDIES = (
    *((rf"\b{field}\b", each) for each, field in OMITTED_FIELDS.items()),
    (r"image|content.{0,30}must be a string", Adjustment.SKIP_IMAGES),
    (r"encrypted content is not supported", Adjustment.NO_INCLUDE),
    (r"thought.signature", Adjustment.FILL_SIGNATURES),  # Gemini
    (r"reasoning_content.{0,40}(passed back|missing)", Adjustment.FILL_REASONING),  # DeepSeek, Kimi
    (r"missing .?reasoning_content", Adjustment.FILL_REASONING),
    (r"signature|must contain thinking|thinking.{0,80}be modified", Adjustment.PLAIN_HISTORY),
    (r"encrypted.content|item.{0,80}(not found|without its)", Adjustment.PLAIN_HISTORY),
    (r"(call|tool.?use)s?.{0,5}id", Adjustment.PLAIN_HISTORY),
    (r"extra_content|provider_specific_fields|thinking_blocks", Adjustment.PLAIN_HISTORY),
    (r"tool.choice|forced? tool", Adjustment.NO_FORCED_CALL),
    (r"response.?(format|mime)|json.?(schema|mode)|structured", Adjustment.NO_JSON_REPLY),
    (_EFFORT, Adjustment.NO_LOW_EFFORT),
    (_EFFORT, Adjustment.NO_EFFORT),
    (r"reasoning(?!.effort)", Adjustment.NO_REASONING),
    (r"temperature", Adjustment.NO_TEMPERATURE),
    (r"strict|grammar", Adjustment.NO_STRICT),
    (r"schema|grammar|pattern|function.?declarations|\.parameters", Adjustment.PLAIN_SCHEMAS),
    (r"schema", Adjustment.NO_STRICT),  # OpenAI's refusal of a strict schema does not say "strict"
    (r"prompt_cache_breakpoint|cache_control|must be a string", Adjustment.NO_CACHE_MARKS),
    (
        r"max.{0,12}tokens.{0,80}(too large|range|at most|less than|>|<=)",
        Adjustment.NO_THINKING_ROOM,
    ),
    (r"range of max_tokens", Adjustment.NO_THINKING_ROOM),
    (r"max_tokens", Adjustment.MAX_COMPLETION_TOKENS),
    # Whatever the refusal says, a request is better sent without these than not at all.
    (r"", Adjustment.NO_JSON_REPLY),
    (r"", Adjustment.SKIP_IMAGES),
)


def suggested_by(refusal: str) -> Iterator[Adjustment]:
    return (each for words, each in _REMEDIES if re.search(words, refusal, re.IGNORECASE))
