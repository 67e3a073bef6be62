"""Comparing texts: their words, near copies and overlap."""
