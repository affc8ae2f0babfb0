"""The packages and images that a launch line fetches, and whether each names one exact release."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from scanner.launch.commands import Command
from scanner.launch.containers import containers
from scanner.launch.options import Options, split_options

_VERSION = r"v?\d+\.\d+\.\d+(?![\w.]{0,20}\.[xX*]$)[\w.+-]{0,80}"
_COMMIT = r"[0-9a-f]{7,40}"
# A path, or a variable that could hold anything.
_LOCAL = re.compile(r"[./~\\$%{]|[A-Za-z]:[/\\]|(?:git\+)?file:|link:|workspace:")
_LOCAL_FILE = re.compile(r"[^:]*\.(?:whl|tgz|tar\.gz|zip|py|[cm]?ts|mjs|cjs)")


class Registry(NamedTuple):
    exact: str  # The pattern of a pinned name.
    example: str


_NPM = Registry(rf"(?<=.)@=?{_VERSION}$|#{_COMMIT}$|\d\.\d+\.\d.{{0,40}}\.tgz$", "NAME@1.2.3")
# To pip and uv, unlike npm, 1.2 is one release and not a range.
_PYPI = Registry(
    r"(?:== ?|^[\w.,\[\]-]{1,200}@)v?\d[\w.!+-]{0,80}$"
    rf"|@{_VERSION}$|@{_COMMIT}(?:#|$)|#sha256=|\d\.\d+\.\d.{{0,80}}\.(?:whl|tar\.gz)$",
    "NAME==1.2.3",
)
_MODULE = Registry(rf"@(?:{_VERSION}|{_COMMIT})(?:/|$)", "NAME@1.2.3")
_IMAGE = Registry(
    rf"sha256:[0-9a-f]{{64}}$|^[0-9a-f]{{12,64}}$"
    rf"|:(?:[a-z]+-)?(?:{_VERSION}|(?=\w{{0,40}}[a-f]){_COMMIT})$",
    "IMAGE@sha256:DIGEST or IMAGE:1.2.3",
)
_GIT = re.compile(r"(?:^|@ ?)(?:git\+|git:|github:|gitlab:|bitbucket:)")

_NODE_VALUE = re.compile(
    r"-[pcwC]|--(?:package|call|registry|cache|prefix|userconfig|globalconfig|workspace|loglevel"
    r"|node-options|node-arg|shell|script-shell|before|dir|cwd|filter|reporter|allow-build)"
)
_PYTHON_VALUE = re.compile(
    r"-[pwcbifPCre]|--(?:from|spec|with(?:-editable|-requirements)?|python(?:-platform)?|index"
    r"|(?:extra-)?index-url|default-index|find-links|(?:build-)?constraints?|overrides?|env-file"
    r"|directory|project|config-(?:file|settings?)|cache-dir|color|resolution|prerelease|pip-args"
    r"|(?:[a-z-]+-)?package|(?:index|fork)-strategy|keyring-provider|exclude-newer|link-mode|extra"
    r"|(?:no-|only-)?group|no-extra|allow-insecure-host|trusted-host|torch-backend|requirement"
    r"|editable|target|python-preference|upgrade-group|backend)"
)


class Install(NamedTuple):
    runner: str
    spec: str
    pin: str  # How a pinned one is written.


def unpinned_installs(commands: Sequence[Command]) -> Iterator[Install]:
    for command in commands:
        for runner, registry, specs in _fetched_by(command):
            for spec in specs:
                if not _is_settled(spec, registry):
                    pin = "a commit hash" if _GIT.search(spec) else registry.example
                    yield Install(runner, spec, pin)
        for image, options in containers([command]):
            is_local = "never" in options.values("--pull") or image.startswith("localhost/")
            if not is_local and not _is_settled(image, _IMAGE):
                yield Install(command.program, image, _IMAGE.example)


def _is_settled(spec: str, registry: Registry) -> bool:
    spec = re.sub(r"\$\{\w+:-([^${}]*)\}", r"\1", spec).partition(";")[0].strip()
    source = spec.rpartition(" @ ")[2]
    if not spec or _LOCAL.match(source) or _LOCAL_FILE.fullmatch(source):
        return True
    if _GIT.search(spec):
        return re.search(rf"[@#]{_COMMIT}(?:[#&]|$)", spec) is not None
    return re.search(registry.exact, spec) is not None


def _npx(options: Options) -> list[str]:
    if options.has("--no", "--no-install", "--offline"):
        return []
    return options.values("-p", "--package") or list(options.rest[:1])


def _uvx(options: Options) -> list[str]:
    if options.has("--offline", "--path"):
        return []
    named = options.values("--from", "--spec") or list(options.rest[:1])
    return [spec for spec in named if spec != "python"] + _extras(options)


def _extras(options: Options) -> list[str]:
    # A comma also separates extras in brackets and the bounds of a range.
    lists = options.values("--with", "-w")
    return [spec for each in lists for spec in re.split(r",(?![\w, -]{0,80}\]| ?[<>=!~])", each)]


def _operands(options: Options) -> list[str]:
    """Up to the next option, whose value could be taken for a package."""
    rest = options.rest
    return list(rest[: next((at for at, word in enumerate(rest) if word[:1] == "-"), len(rest))])


def _first(options: Options) -> list[str]:
    return list(options.rest[:1])


def _deno(options: Options) -> list[str]:
    return [spec for spec in _first(options) if spec.startswith(("npm:", "jsr:", "http"))]


def _go(options: Options) -> list[str]:
    # Without a version, go.mod decides.
    return [spec for spec in _first(options) if "@" in spec]


Reader = Callable[[Options], list[str]]

_RUNNERS: dict[str, tuple[Registry, Reader]] = {
    **dict.fromkeys(["npx", "bunx", "pnpx", "npm exec", "npm x", "bun x"], (_NPM, _npx)),
    **dict.fromkeys(["pnpm dlx", "yarn dlx"], (_NPM, _npx)),
    **dict.fromkeys(["npm install", "npm i"], (_NPM, _operands)),
    **dict.fromkeys(["uvx", "uv tool run", "uv tool install", "pipx run"], (_PYPI, _uvx)),
    **dict.fromkeys(["pip install", "uv pip install", "pipx install"], (_PYPI, _operands)),
    "uv run": (_PYPI, _extras),
    "deno run": (_MODULE, _deno),
    "go run": (_MODULE, _go),
    "dnx": (_MODULE, _first),
}


def _fetched_by(command: Command) -> Iterator[tuple[str, Registry, list[str]]]:
    """Options may stand before, between and after the words of a subcommand."""
    runner = command.program
    valued = _PYTHON_VALUE if runner in ("uv", "uvx", "pip", "pipx") else _NODE_VALUE
    given: list[tuple[str, str]] = []
    args = command.args
    while any(f"{known} ".startswith(f"{runner} ") for known in _RUNNERS):
        options = split_options(args, lambda flag: valued.fullmatch(flag) is not None)
        given += options.given
        if runner in _RUNNERS:
            registry, read = _RUNNERS[runner]
            yield runner, registry, read(Options(given, options.rest))
        if runner in _RUNNERS or not options.rest:
            return
        runner, args = f"{runner} {options.rest[0]}", options.rest[1:]
