"""Semantically targeted analytics: subpopulation risk factors with design-based inference."""
