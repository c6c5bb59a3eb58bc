"""The messages of a conversation, as the log stores them."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from board.tokens import estimate_tokens

_MARKUP_TOKENS = 8  # what a chat template puts around a message or a call
_PATCH_PIXELS = 28  # Qwen's and Anthropic's models spend a token on each square of this side


@dataclass(frozen=True, slots=True)
class Image:
    # Its name in the store of outputs, which has its bytes.
    path: str
    width: int
    height: int

    @property
    def media_type(self) -> str:
        return f"image/{self.path.rpartition('.')[2]}"

    @property
    def tokens(self) -> int:
        return math.ceil(self.width / _PATCH_PIXELS) * math.ceil(self.height / _PATCH_PIXELS)

    def __str__(self) -> str:
        return f"[image {self.path}, {self.width}x{self.height}]"


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    # Not always JSON: a model may write what no repair can read.
    arguments: str

    @property
    def values(self) -> dict[str, Any] | None:
        try:
            parsed = json.loads(self.arguments)
            json.dumps(parsed, ensure_ascii=False).encode()  # raises for a lone surrogate
        except (ValueError, RecursionError):
            return None
        return parsed if isinstance(parsed, dict) else None


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["user", "assistant", "tool"]
    text: str
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""
    # The part of the text that no compaction may lose: the card, or a person's words.
    verbatim: str = ""
    # A reply's reasoning goes back to the model that gave it, in the form that it came in.
    model: str = ""
    reasoning: str = ""
    reasoning_field: str = ""
    reasoning_details: Sequence[Mapping[str, Any]] = ()
    # Whatever else the provider attached, such as signatures, under the name of its API.
    provider_data: Mapping[str, Any] = field(default_factory=dict)
    # Whether compaction has changed the messages before this one since it was written.
    follows_rewrite: bool = False
    images: tuple[Image, ...] = ()

    @property
    def tokens(self) -> int:
        texts = [self.text, self.reasoning, *(call.name + call.arguments for call in self.calls)]
        content = sum(map(estimate_tokens, texts)) + sum(image.tokens for image in self.images)
        return content + _MARKUP_TOKENS * (1 + len(self.calls))
