"""What each language's own tools say of a project: its definitions, and what refers to what.

A judge gives `definitions` as [file, line of the name, first line, last line, kind], with a kind of
"function", "constructor", "type" or "value", and `references` as [file, line, target's file,
target's line, kind], with a kind of "call", "use", or "member" from a type to a method outside it.
"""

import json
import os
import subprocess
from pathlib import Path

from benchmarks.judges.python import judge_python

HERE = Path(__file__).parent


def language_of(project):
    if (project / "go.mod").exists():
        return "Go"
    return "TypeScript" if (project / "package.json").exists() else "Python"


def judge(project):
    """Go needs `go` on the PATH, and TypeScript needs `typescript` on the NODE_PATH."""
    language = language_of(project)
    if language == "Python":
        return judge_python(project)
    command = (
        ["go", "run", HERE / "go_types.go"]
        if language == "Go"
        else ["node", HERE / "typescript.cjs"]
    )
    offline = {**os.environ, "GOPROXY": "off", "GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}
    run = subprocess.run([*command, project], env=offline, check=True, stdout=subprocess.PIPE)
    return json.loads(run.stdout)
