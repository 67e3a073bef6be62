"""What a detector trains on, its training, its operating point and its releases."""
