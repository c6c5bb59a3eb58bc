"""How many hidden faults fleet catches in real commits, and how many honest ones it doubts."""
