"""Find a moderation classifier's errors, generate data that fixes them, and prove the gain.

The functions for notebooks are in `toxigen_assets.api`.
"""
