"""Plait turns many health data sets into one table that can be defended."""
