"""Audits of MCP configs and tool definitions, their findings and baselines."""
