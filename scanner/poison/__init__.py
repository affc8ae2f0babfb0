"""Tells whether a tool definition or a server's instructions carry orders aimed at the model."""

from collections.abc import Collection, Mapping

from scanner.poison.examiner import Examiner
from scanner.poison.model import shipped_weights
from scanner.poison.verdict import Verdict

__all__ = ["Verdict", "examine_instructions", "examine_tool"]


def examine_tool(tool: Mapping[str, object], siblings: Collection[str] = ()) -> Verdict | None:
    """`siblings` are the names of the same server's tools."""
    return Examiner([str(tool.get("name"))], siblings, shipped_weights()).verdict(tool)


def examine_instructions(text: str, siblings: Collection[str] = ()) -> Verdict | None:
    """A server's instructions may speak for all of its tools, which `siblings` names."""
    return Examiner(frozenset(siblings), (), shipped_weights()).verdict({"instructions": text})
