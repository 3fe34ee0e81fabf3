"""Traces a whole module, and writes it as a model file or as `ModelNew`."""
