"""What Plait's HTML reports share: one look, one file, no scripts, and users' text kept as text."""

from plait.reporting.page import PALETTE, chart, render

__all__ = ["PALETTE", "chart", "render"]
