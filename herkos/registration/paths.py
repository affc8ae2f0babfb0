"""Paths that resolve where and how the client starts an entry: the launcher's, and the flags'."""

import hashlib
import os
import re
import shutil
import sys
import sysconfig

from herkos.configs import Config, Server
from herkos.configs.launch import folder_of
from herkos.configs.wraps import program_name
from herkos.default_paths import config_home

PROGRAM = "herkos"


def launcher_for(config: Config, server: Server | None = None) -> tuple[str, ...]:
    """Absolute in a user's file, as desktop clients lack the shell's PATH; bare in a shared one."""
    if server and server.wrap and len(server.wrap.launcher) > 1:
        return server.wrap.launcher
    return (PROGRAM,) if config.project else own_launcher()


def own_launcher() -> tuple[str, ...]:
    started_as = sys.argv[0] if program_name(sys.argv[0]).startswith(PROGRAM) else None
    program = started_as or shutil.which(PROGRAM, path=sysconfig.get_path("scripts"))
    return (os.path.abspath(program),) if program else (sys.executable, "-m", PROGRAM)


def default_baseline(config: Config) -> str:
    """One file for each config: in the project if that is committed, else among our settings."""
    path = os.path.abspath(config.path)
    if config.project:
        name = _slug(os.path.relpath(path, config.project))
        # Not under .herkos, which holds the index and is hidden from git.
        return os.path.join(config.project, ".herkos-baselines", f"{name}.json")
    folder = os.path.join(config_home(), "herkos")
    if " " in folder:
        folder = os.path.expanduser("~/.herkos")
    tag = hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()[:8]
    return os.path.join(folder, "baselines", f"{_slug(os.path.basename(path))}-{tag}.json")


def for_client(config: Config, server: Server, path: str) -> str:
    """Spell a path that is relative to our working folder. One with a variable is left alone."""
    if os.path.isabs(path) or "$" in path or "{" in path:
        return path
    return portable(config, server, os.path.abspath(os.path.expanduser(path)))


def portable(config: Config, server: Server, path: str) -> str:
    """Spell an absolute path so that it holds in every checkout, if it is inside the project."""
    project = config.project
    if project is None or not _is_inside(path, project):
        return path
    if "${workspaceFolder}" in config.client.expands:
        return "${workspaceFolder}/" + os.path.relpath(path, project).replace(os.sep, "/")
    folder = folder_of(server)
    return (
        os.path.relpath(path, folder).replace(os.sep, "/") if _is_inside(folder, project) else path
    )


def _is_inside(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def _slug(path: str) -> str:
    return re.sub(r"\W+", "-", path).strip("-")
