"""How much of a vLLM server's time each way of scheduling takes, on cards of real size."""
