"""An annotator's round: choosing an item, leasing it, and storing the reply."""
