"""What a run's agents need: models, tools and prompts."""
