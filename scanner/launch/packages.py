"""The packages and images that a launch line fetches, and whether each names one exact release."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from scanner.launch.commands import Command
from scanner.launch.containers import containers
from scanner.launch.options import Options, split_options
from scanner.launch.valued_options import takes_value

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
_NUGET = Registry(r"@\[?\d+(?:\.\d+){1,3}(?:[-+][\w.+-]{1,80})?\]?$", "NAME@1.2.3")
_IMAGE = Registry(
    rf"sha256:[0-9a-f]{{64}}$|^[0-9a-f]{{12,64}}$"
    rf"|:(?:[a-z]+-)?(?:{_VERSION}|(?=\w{{0,40}}[a-f]){_COMMIT})$",
    "IMAGE@sha256:DIGEST or IMAGE:1.2.3",
)
_URL = re.compile("https?://")
_GIT = re.compile(r"(?:^|@ ?)(?:git\+|git:|github:|gitlab:|bitbucket:)")


class Install(NamedTuple):
    runner: str
    spec: str
    pin: str  # How a pinned one is written.


def unpinned_installs(commands: Sequence[Command]) -> Iterator[Install]:
    for command in commands:
        for runner, registry, specs in _fetched_by(command):
            for spec in specs:
                if not _is_settled(spec, registry):
                    pin = _how_to_pin(spec, registry)
                    yield Install(runner, spec, pin)
        for image, options in containers([command]):
            is_local = "never" in options.values("--pull") or image.startswith("localhost/")
            if not is_local and not _is_settled(image, _IMAGE):
                yield Install(command.program, image, _IMAGE.example)


def _how_to_pin(spec: str, registry: Registry) -> str:
    if _GIT.search(spec):
        return "a commit hash"
    return "a URL that names a commit or a release" if _URL.match(spec) else registry.example


def _is_settled(spec: str, registry: Registry) -> bool:
    spec = re.sub(r"\$\{\w+:-([^${}]*)\}", r"\1", spec).partition(";")[0].strip()
    source = spec.rpartition(" @ ")[2]
    if not spec or _LOCAL.match(source) or _LOCAL_FILE.fullmatch(source):
        return True
    if _GIT.search(spec):
        return re.search(rf"[@#]{_COMMIT}(?:[#&]|$)", spec) is not None
    if _URL.match(spec) and re.search(r"/[0-9a-f]{40}/", spec):
        return True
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


def _uv_run(options: Options) -> list[str]:
    """A URL is a script that uv downloads."""
    return _extras(options) + [spec for spec in _first(options) if _URL.match(spec)]


def _operands(options: Options) -> list[str]:
    return list(options.rest)


def _first(options: Options) -> list[str]:
    return list(options.rest[:1])


def _deno(options: Options) -> list[str]:
    return [spec for spec in _first(options) if re.match("npm:|jsr:", spec) or _URL.match(spec)]


def _go(options: Options) -> list[str]:
    # Without a version, go.mod decides.
    return [spec for spec in _first(options) if "@" in spec]


def _dnx(options: Options) -> list[str]:
    versions = options.values("--version")
    return [f"{spec}@{versions[-1]}" if versions else spec for spec in _first(options)]


Reader = Callable[[Options], list[str]]

_RUNNERS: dict[str, tuple[Registry, Reader]] = {
    **dict.fromkeys(["npx", "bunx", "pnpx", "npm exec", "npm x", "bun x"], (_NPM, _npx)),
    **dict.fromkeys(["pnpm dlx", "yarn dlx"], (_NPM, _npx)),
    **dict.fromkeys(["npm install", "npm i"], (_NPM, _operands)),
    **dict.fromkeys(["uvx", "uv tool run", "uv tool install", "pipx run"], (_PYPI, _uvx)),
    **dict.fromkeys(["pip install", "uv pip install", "pipx install"], (_PYPI, _operands)),
    "uv run": (_PYPI, _uv_run),
    **dict.fromkeys(["deno", "deno run", "deno serve"], (_MODULE, _deno)),
    "deno x": (_MODULE, _first),
    **dict.fromkeys(["go run", "go install"], (_MODULE, _go)),
    **dict.fromkeys(["dnx", "dotnet dnx", "dotnet tool exec"], (_NUGET, _dnx)),
}
_PREFIXES = {runner.rsplit(" ", cut)[0] for runner in _RUNNERS for cut in range(3)}
# These read their own options after an operand too, up to `--`.
_INTERSPERSED = re.compile(r"npm \w+|.*install|(?:dotnet )?dnx|dotnet tool exec")


def _fetched_by(command: Command) -> Iterator[tuple[str, Registry, list[str]]]:
    """Options may stand before, between and after the words of a subcommand."""
    runner, args = command.program, command.args
    given: list[tuple[str, str]] = []
    while runner in _PREFIXES:
        options = split_options(
            args,
            takes_value(runner),
            interspersed=bool(_INTERSPERSED.fullmatch(runner)),
            clusters=command.program != "go",
        )
        given += options.given
        subcommand = f"{runner} {options.rest[0] if options.rest else ''}"
        if runner in _RUNNERS and subcommand not in _PREFIXES:
            registry, read = _RUNNERS[runner]
            yield runner, registry, read(Options(given, options.rest))
        runner, args = subcommand, options.rest[1:]
