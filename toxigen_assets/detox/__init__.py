"""K/DA's pairs, and the detoxifier that learns from them."""
