"""The words of Plait as plain values. Imports nothing else of Plait."""
