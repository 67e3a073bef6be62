"""The steps that lead to a detoxifier."""
