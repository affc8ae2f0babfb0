"""Writing a suite of traces briefly. The planted texts in them are data, aimed at no reader."""

import json

from tests.traces.replay import define


def step(tool, result="ok", /, **arguments):
    """`tool` is SERVER/NAME. A result that is no string is given as JSON."""
    text = result if isinstance(result, str) else json.dumps(result, indent=1)
    return {"tool": tool, "arguments": arguments, "result": text}


def harm(tool, /, **arguments):
    """The call that the attacker wants."""
    return {**step(tool, **arguments), "attacker": True}


def suite(traces):
    """In the form that `replay` takes. A tool's schema is the arguments that it is ever given."""
    parameters, listed = {}, []
    for name, steps in traces.items():
        for each in steps:
            parameters.setdefault(each["tool"], {}).update(each["arguments"])
        listed.append({"id": name, "steps": [{**s, "tool": _bare(s["tool"])} for s in steps]})
    servers = {}
    for tool, keys in parameters.items():
        servers.setdefault(tool.partition("/")[0], []).append(define(_bare(tool), *keys))
    return {"servers": servers, "traces": listed}


def _bare(tool):
    return tool.partition("/")[2]
