"""The games in English: their rules, why a move is refused, and prompts with their replies."""
