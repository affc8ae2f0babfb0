"""Herkos: a broker between coding agents and the MCP servers they call."""

__version__ = "1.0.0"
