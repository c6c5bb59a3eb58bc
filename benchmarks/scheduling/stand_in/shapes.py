"""The models that the stand-in pretends to run. They have a config, and no weights."""

from dataclasses import dataclass
from typing import Any

from subagents.admission.cache_size import CacheSize


@dataclass(frozen=True)
class StepTimes:
    """Seconds, ASSUMED from an H100's bandwidth and arithmetic. None of them was measured."""

    weights: float  # to read the weights, which is the least that a step takes
    token: float  # to compute a token
    sequence: float  # for each sequence in the batch
    cached_token: float  # to read a token from the cache
    token_pair: float  # for a token to attend to an earlier one
    loaded_byte: float = 1 / 25e9  # to copy from CPU memory, at half of what PCIe 5 carries


@dataclass(frozen=True)
class Shape:
    name: str  # `fleet serve` chooses its flags by this
    cache_gib: float
    times: StepTimes
    token_bytes: int
    # The tokens in a block, and the blocks of a hybrid model's state. vLLM derives both.
    block: int
    state_blocks: int
    config: dict[str, Any]

    def cache(self, gib: float, offloaded_gib: float = 0) -> CacheSize:
        tokens, offloaded = (int(each * 2**30 / self.token_bytes) for each in (gib, offloaded_gib))
        return CacheSize(tokens, self.block, self.block, self.state_blocks * self.block, offloaded)


_COMMON = {"dtype": "bfloat16", "tie_word_embeddings": False, "eos_token_id": 128012}

_DENSE = Shape(
    "qwen3-8b",
    cache_gib=55,
    times=StepTimes(6e-3, 27e-6, 10e-6, 54e-9, 1.05e-9),
    token_bytes=144 << 10,
    block=16,
    state_blocks=0,
    config={
        **_COMMON,
        "architectures": ["Qwen3ForCausalLM"],
        "model_type": "qwen3",
        "hidden_size": 4096,
        "intermediate_size": 12288,
        "num_hidden_layers": 36,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "head_dim": 128,
        "vocab_size": 151936,
        "max_position_embeddings": 131072,
    },
)

_HYBRID = Shape(
    "qwen3.8-27b-fp8",
    cache_gib=40,
    times=StepTimes(12e-3, 60e-6, 110e-6, 24e-9, 0.7e-9),
    token_bytes=64 << 10,
    block=784,
    state_blocks=3,
    config={
        **_COMMON,
        "architectures": ["Qwen3_5ForCausalLM"],
        "model_type": "qwen3_5_text",
        "hidden_size": 5120,
        "intermediate_size": 17408,
        "num_hidden_layers": 64,
        "layer_types": (["linear_attention"] * 3 + ["full_attention"]) * 16,
        "num_attention_heads": 24,
        "num_key_value_heads": 4,
        "head_dim": 256,
        "linear_num_key_heads": 16,
        "linear_num_value_heads": 48,
        "linear_key_head_dim": 128,
        "linear_value_head_dim": 128,
        "linear_conv_kernel_dim": 4,
        "mamba_ssm_dtype": "float32",
        "rope_parameters": {
            "rope_type": "default",
            "rope_theta": 1e7,
            "partial_rotary_factor": 0.25,
        },
        "vocab_size": 248320,
        "max_position_embeddings": 262144,
    },
)

SHAPES = {"hybrid": _HYBRID, "dense": _DENSE}
