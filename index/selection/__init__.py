"""Choosing spans: anchors, the symbol graph and the line budget."""
