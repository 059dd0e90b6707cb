"""What the review page shows, as plain values. Each screen is a module of functions on a `Review`."""

from plait.stages.review.snapshot import Review

__all__ = ["Review"]
