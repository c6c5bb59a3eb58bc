"""Which model suits a GPU, and which flags vLLM needs for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from board.errors import InvalidInput

# Best first, with the GiB of GPU memory that each needs for its weights and the KV cache.
MODELS_BY_MEMORY = (
    (44, "Qwen/Qwen3.8-27B-FP8"),
    (30, "RedHatAI/Qwen3.8-27B-INT4"),
    (19, "openai/gpt-oss-20b"),
    (14, "RedHatAI/Qwen3.5-9B-quantized.w4a16"),
    (7, "RedHatAI/Qwen3.5-4B-quantized.w4a16"),
)


@dataclass(frozen=True, slots=True)
class Family:
    pattern: str
    tool_parser: str
    reasoning_parser: str | None = None
    flags: str = ""


# The first family that matches the model's name is used.
FAMILIES = (
    Family(r"qwen3-coder", "qwen3_coder"),
    Family(r"qwen3\.\d", "qwen3_coder", "qwen3", "--language-model-only"),
    Family(r"qwen3.*instruct", "hermes"),
    Family(r"qwen3", "hermes", "qwen3"),
    Family(r"qwen2|hermes|smollm", "hermes"),
    Family(r"gpt-oss", "openai", "openai_gptoss"),
    Family(r"magistral", "mistral", "mistral"),
    Family(r"devstral|mistral", "mistral"),
    Family(r"glm-4\.7", "glm47", "glm47"),
    Family(r"glm-4\.[56]", "glm45", "glm45"),
    Family(r"deepseek-v4\.1", "deepseek_v41", "deepseek_v41"),
    Family(r"deepseek-v4", "deepseek_v4", "deepseek_v4"),
    Family(r"deepseek-v3\.2", "deepseek_v32", "deepseek_v3", "--tokenizer-mode deepseek_v32"),
    Family(r"kimi-k2.*instruct", "kimi_k2"),
    Family(r"kimi-k2", "kimi_k2", "kimi_k2"),
    Family(r"minimax-m2", "minimax_m2", "minimax_m2"),
    Family(r"gemma-4", "gemma4", "gemma4"),
    Family(r"seed-oss", "seed_oss", "seed_oss"),
)


def pick(gpus: Sequence[float]) -> tuple[str, int] | None:
    """The best model that fits, and the number of GPUs to split it over."""
    # A model's attention heads divide by powers of two, and each GPU takes an equal part.
    splits = [count for count in (1, 2, 4) if count <= len(gpus)]
    fitting = ((m, n) for need, m in MODELS_BY_MEMORY for n in splits if n * min(gpus[:n]) >= need)
    return next(fitting, None)


def command(model: str, port: int, gpus: int, given: Sequence[str]) -> list[str]:
    """The arguments for `vllm`. The user's come last, so they override a repeated flag."""
    family = next((f for f in FAMILIES if re.search(f.pattern, model, re.IGNORECASE)), None)
    words = ["serve", model, "--host", "127.0.0.1", "--port", str(port), "--max-model-len", "auto"]
    words += ["--enable-prefix-caching", "--enable-prompt-tokens-details"]
    words += ["--scheduling-policy", "priority", "--enable-auto-tool-choice"]
    if gpus > 1:
        words += ["--tensor-parallel-size", str(gpus)]
    if family:
        words += ["--tool-call-parser", family.tool_parser, *family.flags.split()]
        if family.reasoning_parser:
            words += ["--reasoning-parser", family.reasoning_parser]
    elif not any(word.replace("_", "-").startswith("--tool-call-parser") for word in given):
        raise InvalidInput(
            f"Fleet does not know how {model} writes its tool calls.",
            f"Name vLLM's parser for it: fleet serve {model} --tool-call-parser NAME",
        )
    return [*words, *given]
