"""What a model is fed: guessed shapes and values, the user's files, and frames."""
