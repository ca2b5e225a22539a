"""What a request must pass before its view runs: proxy, sign-in, rule and rate."""
