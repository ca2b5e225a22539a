"""From answers to estimates, their history, and advice on stopping."""
