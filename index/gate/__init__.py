"""The content gate: finding repository text in an outgoing message."""
