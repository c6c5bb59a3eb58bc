"""What a card's work must pass before it lands."""
