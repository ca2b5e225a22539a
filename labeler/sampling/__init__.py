"""The pool's graph, the strategies that choose queries, and label completion."""
