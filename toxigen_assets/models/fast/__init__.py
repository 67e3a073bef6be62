"""Faster layers, attention and decoding for local models."""
