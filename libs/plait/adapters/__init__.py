"""Storage and pretrained models."""
