"""Raters: what they are shown, their votes and their agreement."""
