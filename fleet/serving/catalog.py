"""What fleet knows of models: which to pick, what memory they need, and their families."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

OLDEST_CAPABILITY = 7.5  # Turing. vLLM has no kernels for older GPUs
FP8_CACHE_CAPABILITY = 8.0  # FlashInfer's. The other kernels need more

_PARAMETERS = re.compile(r"(?<![a-z\d.])(\d+(?:\.\d+)?)([mbt])(?![a-z\d])", re.IGNORECASE)
_BILLIONS = {"m": 0.001, "b": 1, "t": 1000}
_BYTES_PER_PARAMETER = ((r"int4|fp4|w4a|awq|gptq|4bit|gpt-oss", 0.65), (r"fp8|int8|w8a", 1.1))
_CACHE_ALLOWANCE = 1.3  # times the weights
_OVERHEAD_GIB = 4


@dataclass(frozen=True, slots=True)
class ServedModel:
    name: str
    gib: float | None  # the free GPU memory that its weights and a useful cache need, if known
    capability: float = OLDEST_CAPABILITY

    @property
    def gib_without_cache(self) -> float:
        return (self.gib - _OVERHEAD_GIB) / _CACHE_ALLOWANCE + _OVERHEAD_GIB if self.gib else 0


@dataclass(frozen=True, slots=True)
class Family:
    pattern: str
    tool_parser: str
    reasoning_parser: str | None = None
    template: str | None = None
    offloads: bool = False
    fp8_cache_capability: float = FP8_CACHE_CAPABILITY
    flags: Sequence[str] = ()


BEST_FIRST = (
    ServedModel("Qwen/Qwen3.8-27B-FP8", 44),
    ServedModel("RedHatAI/Qwen3.8-27B-INT4", 30),
    ServedModel("openai/gpt-oss-20b", 19, capability=8.0),
    ServedModel("RedHatAI/Qwen3.5-9B-quantized.w4a16", 14),
    ServedModel("RedHatAI/Qwen3.5-4B-quantized.w4a16", 7),
)


def families() -> list[Family]:
    text = Path(__file__).with_name("families.toml").read_text("utf-8")
    return [Family(pattern, **settings) for pattern, settings in tomllib.loads(text).items()]


def family_of(name: str) -> Family | None:
    return next((each for each in families() if re.search(each.pattern, name, re.IGNORECASE)), None)


def named(name: str) -> ServedModel:
    known = next((model for model in BEST_FIRST if model.name == name), None)
    return known or ServedModel(name, _estimate_gib(name))


def _estimate_gib(name: str) -> float | None:
    """From the size and the precision in a name such as Qwen3.6-35B-A3B-FP8."""
    size = _PARAMETERS.search(name.rstrip("/").rpartition("/")[2])
    if not size or re.search(r"-\d+E\b|\dx\d", name):  # these name the size of one expert
        return None
    widths = (width for mark, width in _BYTES_PER_PARAMETER if re.search(mark, name, re.IGNORECASE))
    weights = float(size[1]) * _BILLIONS[size[2].lower()] * next(widths, 2)
    return weights * _CACHE_ALLOWANCE + _OVERHEAD_GIB
