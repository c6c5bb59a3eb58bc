"""Changes to a request that a server has refused. No I/O.

Servers differ in what they take, and a proxy hides which server is behind it. So fleet sends its
best request first. If the refusal names a part that the request can do without, fleet adjusts that
part and tries again.
"""

import re
from collections.abc import Iterator
from enum import Enum


class Adjustment(Enum):
    """Each value matches the refusals that the adjustment answers. They are tried in this order."""

    # The prompt's size was an estimate, so the limit on the reply may be what does not fit.
    REST_OF_WINDOW = r"(?!)"
    # A call that another model made has no signature, and Gemini needs one.
    FILL_SIGNATURES = r"thought.signature"
    # DeepSeek and Moonshot need reasoning on every earlier reply.
    FILL_REASONING = r"reasoning_content.{0,40}(must be passed back|missing)|missing .?reasoning_c"
    # Something that was attached to an earlier reply is no longer valid, or an id has a wrong form.
    PLAIN_HISTORY = (
        r"signature|must contain thinking|encrypted.content|item.{0,80}(not found|without its)"
        r"|(tool.?call|call|tool.?use)s?.{0,5}id|extra_content|provider_specific_fields"
    )
    NO_INCLUDE = r"\binclude\b|encrypted content is not supported"
    NO_THINKING_BUDGET = r"thinking_token_budget"
    NO_FORCED_CALL = r"tool.choice|forced? tool"
    NO_EFFORT = r"effort|adaptive|thinking\.type|not support thinking|output_config"
    NO_REASONING = r"reasoning(?!.effort)"
    NO_TEMPERATURE = r"temperature"
    PLAIN_SCHEMAS = r"schema|grammar|pattern|function.?declarations|\.parameters"
    NO_STRICT = r"strict|schema|grammar"
    NO_CACHE_MARKS = r"prompt_cache_breakpoint|cache_control"
    NO_CACHE_KEY = r"prompt_cache_key"
    NO_STREAM_OPTIONS = r"stream_options"
    NO_STREAM_INTERVAL = r"stream_interval"
    NO_PARALLEL_CALLS = r"parallel_tool_calls"
    NO_PRIORITY = r"priority"
    NO_THINKING_ROOM = (
        r"max.{0,12}tokens.{0,80}(too large|range|at most|less than|maximum|exceed|>|<=)"
        r"|range of max_tokens"
    )
    MAX_COMPLETION_TOKENS = r"max_tokens"


# These concern one conversation. The others hold for every later request to the server.
FOR_ONE_REQUEST = frozenset({Adjustment.REST_OF_WINDOW, Adjustment.PLAIN_HISTORY})

# These only leave a field out of the body, in whichever API has it.
OMITTED_FIELDS = {
    Adjustment.NO_INCLUDE: "include",
    Adjustment.NO_THINKING_BUDGET: "thinking_token_budget",
    Adjustment.NO_CACHE_KEY: "prompt_cache_key",
    Adjustment.NO_STREAM_OPTIONS: "stream_options",
    Adjustment.NO_STREAM_INTERVAL: "stream_interval",
    Adjustment.NO_PARALLEL_CALLS: "parallel_tool_calls",
    Adjustment.NO_PRIORITY: "priority",
}


def suggested_by(refusal: str) -> Iterator[Adjustment]:
    return (each for each in Adjustment if re.search(each.value, refusal, re.IGNORECASE))
