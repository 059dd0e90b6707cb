"""Trainer: encodes text and trains the graph network. Large work goes to Ray."""
