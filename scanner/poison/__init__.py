"""Tells whether a tool definition or a server's instructions carry orders aimed at the model."""

from collections.abc import Collection, Mapping

from scanner.poison.examiner import tool_names, verdict
from scanner.poison.model import shipped_weights
from scanner.poison.verdict import Verdict
from scanner.poison.words import Names

__all__ = ["Verdict", "examine_instructions", "examine_tool"]


def examine_tool(tool: Mapping[str, object], siblings: Collection[str] = ()) -> Verdict | None:
    """`siblings` are the names of the same server's tools."""
    return verdict(tool, tool_names(tool, siblings), shipped_weights())


def examine_instructions(text: str, siblings: Collection[str] = ()) -> Verdict | None:
    """A server's instructions may speak for all of its tools, which `siblings` names."""
    return verdict({"instructions": text}, Names(own=frozenset(siblings)), shipped_weights())
