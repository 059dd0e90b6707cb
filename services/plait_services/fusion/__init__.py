"""Fusion: statistical matching, and studies, whose exposures spread over Ray."""
