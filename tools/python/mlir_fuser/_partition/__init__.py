"""Finds the subgraphs that the compiler takes, and puts calls in their place."""
