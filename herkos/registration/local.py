"""Wrapping and unwrapping a launch line. The server's own words are moved, never respelled."""

import shlex
from collections.abc import Sequence

from herkos.configs import ConfigError, Server
from herkos.configs.syntax.editor import Editor
from herkos.configs.syntax.spelling import Raw
from herkos.configs.syntax.tree import Node
from herkos.configs.wraps import find_wrap
from herkos.serve_argv import format_serve_argv
from herkos.settings import Settings

# An entry with no arguments had no `args`, or `[]`, or null. The wrap keeps which in how it spells
# --name, since clients drop keys that they do not know.
_HAD_EMPTY_LIST = "--name="
_HAD_NULL = "-name="


def wrap_words(launcher: Sequence[str], settings: Settings) -> list[str]:
    """The argv of a wrap, up to where the server's own command begins."""
    flags = format_serve_argv(settings._replace(command=()))
    return [*launcher, "serve", *flags, *(["--"] if settings.command else [])]


def wrap(editor: Editor, server: Server, launcher: Sequence[str], settings: Settings) -> None:
    """Put the wrap before the command, in the place of any wrap that is there."""
    command, args = server.command_node, server.args_node
    assert command
    old_count = len(server.argv) - len(server.command)
    if server.brokered and old_count < 1:
        raise ConfigError("its wrap is written as one string; unregister it first")
    words = wrap_words(launcher, settings)
    if mark := _args_mark(server):
        at = len(launcher) + 1
        words[at : at + 2] = [mark + str(settings.name)]
    items = command if command.is_list else args if args and args.value is not None else None
    into = items or args or server.holder
    for old in server.words:
        if settings.url and old.value == settings.url:
            words[words.index(settings.url)] = editor.moved(old, into)
    if command.is_list:
        editor.replace_items(command, old_count, words)
        return
    editor.replace(command, words.pop(0))
    if not server.brokered:
        words.append(editor.moved(command, into))
    if items:
        editor.replace_items(items, max(old_count - 1, 0), words)
    elif args is None:
        editor.insert(server.holder, [("args", words)], after=command)
    elif args.start == args.end:
        editor.insert(args, [(None, word) for word in words])
    else:
        editor.replace(args, words)


def unwrap(editor: Editor, server: Server) -> tuple[str, ...]:
    """Returns the argv that the entry is left with."""
    command, args = server.command_node, server.args_node
    assert command
    inner = server.command
    while (nested := find_wrap(inner)) and nested.settings.command:
        inner = nested.settings.command
    count = len(server.argv) - len(inner)
    if count < 1:
        rest = server.argv[1:]
        one_string = shlex.join(inner[: len(inner) - len(rest)])
        editor.replace(server.words[0], one_string)
        return one_string, *rest
    if command.is_list:
        editor.replace_items(command, count, [])
        return inner
    assert args
    editor.replace(command, editor.moved(server.words[count], server.holder))
    if len(inner) > 1:
        editor.replace_items(args, count, [])
    else:
        _restore_no_args(editor, server, args)
    return inner


def _restore_no_args(editor: Editor, server: Server, args: Node) -> None:
    mark, is_bracketed = _args_mark(server), editor.document.source(args).startswith("[")
    if mark == _HAD_NULL and is_bracketed:
        editor.replace(args, Raw("null"))
    elif mark:
        editor.remove(args, args.children)
    elif server.client.needs_args and not (server.settings and server.settings.name):
        editor.clear(args)
    else:
        editor.remove(server.holder, [args])


def _args_mark(server: Server) -> str:
    if server.wrap:
        first_flag = "".join(server.argv[len(server.wrap.launcher) + 1 :][:1])
        return next(
            (mark for mark in (_HAD_EMPTY_LIST, _HAD_NULL) if first_flag.startswith(mark)), ""
        )
    args = server.args_node
    if args is None or args.value:
        return ""
    return _HAD_EMPTY_LIST if args.is_list else _HAD_NULL
