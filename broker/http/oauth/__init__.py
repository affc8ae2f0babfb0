"""The OAuth client of MCP's authorization specification. It stores nothing."""
