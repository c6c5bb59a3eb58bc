"""A stand-in for vLLM on an H100: its real API, scheduler and cache, over steps that only sleep."""
