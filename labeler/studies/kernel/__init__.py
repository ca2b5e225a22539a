"""Choosing an SVM's kernel from the boundary's shape (Varshney and Ramamurthy, 2015)."""
