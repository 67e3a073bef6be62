"""The steps, what each is made from, and which are stale. Nothing here imports Dagster."""
