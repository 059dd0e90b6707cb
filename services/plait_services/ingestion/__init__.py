"""Ingestion: takes files in, reads and profiles them, and writes exports."""
