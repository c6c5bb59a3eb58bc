"""The kinds of model server that fleet knows, and how a user fixes each one's set-up."""

from dataclasses import dataclass, replace
from typing import Literal

ApiName = Literal["chat", "responses", "anthropic"]


@dataclass(frozen=True, slots=True)
class Kind:
    name: str
    window_fix: str
    tools_fix: str
    cache_fix: str
    template_fix: str = "Give the server another chat template, or choose another model."
    # Whether the server enforces a tool's schema when the tool is marked `strict`.
    strict: bool = False
    # Whether `tool_choice = "required"` makes the model go straight to a call.
    obeys_tool_choice: bool = True
    # The API that fleet uses if the config names none.
    api: ApiName = "chat"
    # The server caches no shorter prompt.
    min_cached_tokens: int = 1024
    # How long a reply may be silent once it has begun, if the config does not say.
    stall_seconds: float = 600


VLLM = Kind(
    "vLLM",
    "Start vLLM with a larger --max-model-len.",
    "Start vLLM with --enable-auto-tool-choice and the --tool-call-parser of the model's family.",
    "Start vLLM with --enable-prefix-caching and --enable-prompt-tokens-details.",
    "Start vLLM with a mended --chat-template.",
    strict=True,
)
SGLANG = Kind(
    "SGLang",
    "Start SGLang with a larger --context-length.",
    "Start SGLang with the --tool-call-parser of the model's family.",
    "Start SGLang with --enable-cache-report.",
    "Start SGLang with a mended --chat-template.",
    strict=True,
)
LLAMA_CPP = Kind(
    "llama.cpp",
    "Start llama-server with a larger --ctx-size. Its --parallel slots may share that.",
    "Start llama-server with --jinja, and a chat template that has tools.",
    "Upgrade llama.cpp, and leave its prompt cache on.",
    "Start llama-server with a mended --chat-template-file.",
    obeys_tool_choice=False,  # it lets any amount of text come first
)
OLLAMA = Kind(
    "Ollama",
    "Ollama cuts a longer prompt silently. Start it as OLLAMA_CONTEXT_LENGTH=32768 ollama serve.",
    "Pull a model for which `ollama show` lists tools.",
    "Upgrade Ollama: older ones do not report them.",
    "Create the model again, with a mended TEMPLATE in its Modelfile.",
    obeys_tool_choice=False,
    stall_seconds=1800,  # it sends a tool call only once the call is whole
)
LM_STUDIO = Kind(
    "LM Studio",
    "Load the model again: lms load MODEL --context-length 32768.",
    "Load a model that LM Studio marks as trained for tool use.",
    "It may not report them. Runs work all the same.",
)
OTHER = Kind(
    "an OpenAI-compatible server",
    "Choose a model with a larger window.",
    "Choose a model that supports tool calls.",
    "It may not report them. Runs work all the same.",
)
OPENAI = replace(OTHER, name="OpenAI", strict=True, api="responses")
ANTHROPIC = replace(OTHER, name="Anthropic", api="anthropic", min_cached_tokens=4096)
GEMINI = replace(OTHER, name="Gemini", min_cached_tokens=4096)
OPENROUTER = replace(OTHER, name="OpenRouter", min_cached_tokens=4096)

BY_HOST = {
    "openrouter.ai": OPENROUTER,
    "api.openai.com": OPENAI,
    "api.anthropic.com": ANTHROPIC,
    "generativelanguage.googleapis.com": GEMINI,
}
BY_OWNER = {"vllm": VLLM, "sglang": SGLANG, "llamacpp": LLAMA_CPP, "organization_owner": LM_STUDIO}
