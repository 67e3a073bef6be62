"""The steps that lead to a better detector."""
