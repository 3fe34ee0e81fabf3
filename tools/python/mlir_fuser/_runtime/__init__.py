"""Runs compiled models on PyTorch's tensors, and keeps their prepared weights."""
