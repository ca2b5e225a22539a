"""Routes that bring data in: files, batches of items, and a language model's guesses."""
