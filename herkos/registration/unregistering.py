"""Taking herkos out of a config, entry by entry, as the file is now."""

import os
from contextlib import suppress

from herkos.configs import Config, Server, read_config
from herkos.configs.launch import path_in
from herkos.configs.syntax.editor import Editor
from herkos.errors import HerkosError
from herkos.files import ensure_unchanged
from herkos.registration import added, changes, local, remote, undo
from herkos.registration.paths import default_baseline
from herkos.registration.selection import label, require_servers, select
from herkos.text import advise, say


def unregister(path: str, name: str | None, project: str | None, dry_run: bool) -> bool:
    """Returns whether every chosen wrap could be undone."""
    config = read_config(path)
    if not config.sections and config.document.root.value:
        require_servers(config)
    chosen = select(config, name, project)
    wrapped = [each for each in chosen if each.brokered or each.wrap_fault]
    if not wrapped:
        state = f"{name} in {path} is not" if name else f"no server in {path} is"
        say(f"nothing to undo: {state} wrapped")
        return True
    editor = Editor(config.document)
    expected: dict[Server, tuple[str, ...] | None] = {}
    for server in wrapped:
        try:
            with changes.all_or_nothing(editor):
                expected[server] = None if added.is_added(server) else _unwrap(editor, server)
        except HerkosError as error:
            advise(f"could not restore {label(server)} (line {server.line}): {error}")
    removed = [server for server, argv in expected.items() if argv is None]
    added.remove(editor, removed)
    if expected:
        result = changes.checked_result(config, editor, expected)
        if dry_run:
            for line in changes.diff(config, result, editor.splices):
                say(line)
        else:
            _save(config, result, any("file" in undo.note_of(server) for server in removed))
    for server in expected:
        verb = "remove" if expected[server] is None else "restore"
        done = f"would {verb}" if dry_run else f"{verb}d"
        say(f"{done} {label(server)} in {path}")
    return len(expected) == len(wrapped)


def _unwrap(editor: Editor, server: Server) -> tuple[str, ...]:
    if server.problem or not (server.command or server.url):
        raise HerkosError(server.problem or "its server is named only in its policy file")
    if server.transport == "stdio":
        return local.unwrap(editor, server)
    remote.unwrap(editor, server)
    return ()


def _save(before: Config, after: Config, was_created: bool) -> None:
    if was_created and after.document.text == added.blank_text(before):
        ensure_unchanged(before.path, before.document.data)
        os.unlink(os.path.realpath(before.path))
    else:
        changes.save(before, after)
    baseline = default_baseline(before)
    if _uses(before, baseline) and not _uses(after, baseline):
        with suppress(OSError):
            os.unlink(baseline)
            os.rmdir(os.path.dirname(baseline))


def _uses(config: Config, baseline: str) -> bool:
    return any(
        path_in(server, server.settings.baseline) == baseline
        for server in config.servers
        if server.settings and server.settings.baseline
    )
