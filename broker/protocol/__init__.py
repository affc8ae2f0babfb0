"""MCP messages: cutting them from a stream, reading them strictly, and writing our own."""
