"""Reads and respells functional ATen graphs."""
