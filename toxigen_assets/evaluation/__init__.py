"""Measuring and comparing classifiers."""
