"""What a call's record says of what the call does, for `log --summary`. Never a secret."""

import re

from broker.policy.action import Action, Argument
from broker.policy.rule import SessionInfo, Subject, ToolCall
from broker.protocol.frames import CALL, Json
from herkos.rules.logged_arguments import CUT, LEADING_LOGIN, masked_text, show_arguments
from herkos.rules.logged_effects import effects_of
from herkos.settings.presets import tool_table
from herkos.settings.schema import Settings
from scanner.detect.secrets import is_secret_name, mask_text
from scanner.detect.secrets.mask import LOGIN
from scanner.detect.tools.words import REPOSITORY_KEYS

MAX_COMMAND = 1024
MAX_TARGET = 256
MAX_NAMES = 50
_SHOWN_TARGETS = 3
# Text is masked before it is cut, so that the cut leaves no unrecognisable half of a secret.
_MASKED_MARGIN = 4096
# From the line that starts a here-document or here-string to its last, which hold a file's text.
_HERE_TEXT = (
    r"""(?ms)(?<!<)(<<-?[ \t]*["'\\]?([\w.-]+)[^\n]*|@["'])\r?\n.*?(?:^[ \t]*\2\r?$|^["']@|\Z)"""
)


def describe_call(settings: Settings, session: SessionInfo, call: ToolCall) -> Json:
    """The members that `--log-targets` and `--log-args` add to its record."""
    members: Json = {"args": show_arguments(call.arguments)} if settings.log_args else {}
    if not settings.log_targets:
        return members
    subject = Subject(session, CALL, call.tool, call.definition, call.arguments, folder=call.folder)
    try:
        action = tool_table(settings).read(subject._replace(chat=call.chat))
    except Exception:  # A call that cannot be read is still logged.
        return members
    if target := _target(action):
        members["target"] = target
    for name, values in effects_of(action).items():
        members[name] = [_shown(value, MAX_TARGET) for value in values[:MAX_NAMES]]
        members[name] += [CUT] * (len(values) > MAX_NAMES)
    return members


def _target(action: Action) -> str:
    """A client's command, or else the paths, hosts and the like that the call is aimed at."""
    if not action.kind:
        places = (_place(action, each) for each in action.targets[:MAX_NAMES])
        names = list(filter(None, dict.fromkeys(places)))
        names[_SHOWN_TARGETS:] = [CUT] if len(names) > _SHOWN_TARGETS else []
    elif action.command:
        return _shown(re.sub(_HERE_TEXT, rf"\1 {CUT}", action.command), MAX_COMMAND)
    else:
        names = [*(each.logged for each in action.destinations), *action.paths]
    return _shown(", ".join(dict.fromkeys(names)), MAX_TARGET) if names else ""


def _place(action: Action, argument: Argument) -> str:
    """Without a login. The path of a URL goes too, since a webhook's is a secret."""
    value = argument.text.strip()
    if not value.isprintable() or any(is_secret_name(str(step)[:100]) for step in argument.route):
        return ""
    value = LEADING_LOGIN.sub("", re.sub(f"(?<=//){LOGIN}", "", value[:_MASKED_MARGIN]))
    if value.startswith("data:"):
        return "data:"
    is_url = re.match(r"(?!file:)(?:[\w:+.-]*:)?//", value)
    is_named = argument.text in action.paths or not REPOSITORY_KEYS.isdisjoint(argument.key)
    if is_url or not (is_named or value.startswith(("/", ".", "~", "file:"))):
        value = re.split(r"[/?#;]", value[is_url.end() if is_url else 0 :])[0]
    return masked_text(value.rpartition("@")[2] if is_url else value)


def _shown(text: str, limit: int) -> str:
    masked = mask_text(text[: limit + _MASKED_MARGIN])
    is_whole = len(masked) <= limit and len(text) <= limit + _MASKED_MARGIN
    return masked if is_whole else masked[: limit - 1] + CUT
