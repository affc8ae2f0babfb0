"""Quick searches of what a tool returns, which may be large: credentials, and planted orders."""
