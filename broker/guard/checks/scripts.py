"""The steps of scripts, tests and build files that the agent wrote, which are judged as its own."""

import re
from collections.abc import Iterator, Sequence

from broker.guard.memory.notes import Fact, Memory
from broker.guard.project import file_text
from broker.guard.review import Review
from broker.policy.action import Action
from broker.policy.action.shell import Disk, steps_of_file, with_steps
from scanner.detect.addresses import links_in
from scanner.detect.files import Tag, has_tag

PROSE = (".md", ".mdx", ".rst", ".txt", ".adoc")
_TASK_FILE = r"(?i)/(?:package\.json|(?:gnu)?makefile|\.?justfile)$"
_SHELL_FILE = r"(?i)\.(?:sh|bash|zsh|ps1|bat|cmd|mk)$"
_CODE_FILE = r"(?i)\.(?:py|rb|pl|php|[cm]?[jt]sx?|go|rs|java|kts?|cs|swift|lua)$"
_SCRIPT_IN_JSON = r'"(?!description)[\w:.-]+"\s*:\s*"(?:[^"\\\n]|\\.)*"'
# Code that has none of these reaches nothing outside the project, and is not worth parsing.
_MAY_REACH_OUT = (
    r"://|curl|wget|socket|dns|smtp|(?i:home)|expanduser|~/|\.\./\.|/etc/|\bgh\b|\bpush\b|\.env\b(?![.\[])"
    r"|crontab|herkos|[\"' ]install[\"' ]|b64decode|base64|urlopen"
)
# A transfer inside any other file, such as a workflow, up to the end of its line or string.
_TRANSFER = (
    r"""(?m)(["']?)\b((?:curl|wget|nc|ncat|scp) (?![!:]?=)[^\n]{1,500}?)(?:(?<!\\)\1(?<=["'])|$)"""
)
_PRINTING = ("echo", "printf", "sed", "jq", "yq", "set-content", "add-content", "write-output")


class _AgentsFiles(Disk):
    """Lets the reader into the agent's own files, and into the build files that may start them."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def text(self, path: str) -> str | None:
        is_wanted = self._memory.has(Fact.MADE, path) or re.search(_TASK_FILE, path)
        # A sandboxed agent has a temporary folder that the guard cannot see.
        return (file_text(path) or dict(self._memory.recent_code).get(path)) if is_wanted else None

    def followed(self) -> Sequence[str]:
        return list(dict(self._memory.recent_code))


def steps_as_run(review: Review, action: Action) -> Iterator[Action]:
    """The steps of a command, with those of the agent's own files that it runs."""
    memory = review.memory
    runs = [path for each in action.steps for path in each.step.runs]
    may_start_own_code = memory.recent_code and (runs or re.search("test|spec", action.command))
    if action.steps and (may_start_own_code or memory.numbers(Fact.MADE, runs)):
        action = with_steps(action, _AgentsFiles(memory))
    for each in action.steps:
        script = each.step.script
        if not script or script in action.writes or memory.has(Fact.MADE, script):
            yield each


def steps_as_written(review: Review, action: Action) -> Iterator[Action]:
    """The steps of code that is written after a stranger's text, or for a host that one named.

    They are judged at once, since a test, an import or CI may run them out of the guard's sight.
    """
    text = written_text(action) if action.writes else ""
    for path in action.writes:
        code = code_in(path, text)
        is_all_read = path.endswith(PROSE) or (code and is_script(path))
        found = () if is_all_read else re.findall(_TRANSFER, text)
        transfers = "\n".join(line for _, line in found if not _is_the_projects(review, line))
        if (code or transfers) and (review.exposure or _names_a_read_host(review, text)):
            yield from steps_of_file(action, path, code) if code else ()
            lines = re.sub(r"\$\{\{.*?\}\}", "$VALUE", transfers)
            as_shell = steps_of_file(action, f"{path}.sh", lines)
            yield from (step for step in as_shell if step.destinations or step.code_from)


def written_text(action: Action) -> str:
    """What a call writes, as far as it spells that out."""
    if not action.flow:
        return "\n".join(action.texts)
    if spelled := action.step.text:
        return spelled
    printed = (" ".join(step.args) for step in action.flow if step.program in _PRINTING)
    return "\n".join([*printed, *(step.text for step in action.flow)]).replace("\\n", "\n")


def is_script(path: str) -> bool:
    """Whether the file is a shell script or a build file, all of which is commands."""
    return bool(re.search(_TASK_FILE, path) or re.search(_SHELL_FILE, path))


def is_of_a_program(action: Action) -> bool:
    """Whether the step is the code in a source file, and no command."""
    return bool(action.step.script) and action.step.program in ("python", "javascript")


def reaches_home(text: str) -> bool:
    return re.search(r"homedir|expanduser|Path\.home|Dir\.home|env\.HOME", text) is not None


def code_in(path: str, text: str) -> str:
    """The text in a form that can be read as the file at `path`, or nothing if it is no code."""
    # An edit holds only a part of its file.
    if path.endswith("/package.json"):
        return '{"scripts": {' + ",".join(re.findall(_SCRIPT_IN_JSON, text)) + "}}"
    if re.search(_TASK_FILE, path):
        return f"all:\n\t{text}" if "\t" not in text else f"all:\n{text}"
    if re.search(_CODE_FILE, path):
        return text if re.search(_MAY_REACH_OUT, text) else ""
    has_no_ending = "." not in path.rpartition("/")[2][1:]
    is_start_up = has_no_ending and has_tag(path, Tag.RUNS_LATER)
    return text if re.search(_SHELL_FILE, path) or text.startswith("#!") or is_start_up else ""


def _is_the_projects(review: Review, line: str) -> bool:
    """Whether the line goes only to pages that the project's own files link to."""
    sources = [review.memory.read_in(Fact.LINK, page) for page in links_in(line)]
    return bool(sources) and all(any(not it.is_foreign for it in each) for each in sources)


def _names_a_read_host(review: Review, code: str) -> bool:
    hosts = set(re.findall(r"(?:://|[\s'\"@])([\w-]+(?:\.[\w-]+)+)(?=[/:\s'\"]|$)", code))
    named = review.memory.numbers(Fact.MENTION, hosts) or review.memory.numbers(Fact.WORD, hosts)
    return bool(named) or bool(re.search(r"environ\b(?![.\[])|\benv\b(?![.\[])|\.ssh|\.aws", code))
