"""One MCP session as a state machine with no I/O."""
