"""Turns ATen ops into a model of the compiler's."""
