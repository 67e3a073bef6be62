"""A community's comments, their vectors and their trends."""
