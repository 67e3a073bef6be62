"""Artifacts, caches and digests."""
