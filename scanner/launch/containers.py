"""What `docker run` and its look-alikes are asked to start."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from scanner.launch.commands import ENGINES, Command
from scanner.launch.options import Options, split_options

# Nearly all options take a value, so the switches are the ones listed.
_SWITCH = re.compile(
    r"-[ditPqD]|--(?:rm|rmi|init|detach|interactive|tty|privileged|read-only(?:-tmpfs)?|quiet"
    r"|publish-all|no-healthcheck|no-hosts|no-hostname|oom-kill-disable|sig-proxy|use-api-socket"
    r"|disable-content-trust|replace|env-host|http-proxy|tls|tlsverify|tls-verify|rootfs|passwd"
    r"|unsetenv-all|debug|remote)"
)


class Container(NamedTuple):
    image: str
    options: Options

    def mounted(self) -> Iterator[str]:
        """The host's side of each mount."""
        for volume in self.options.values("-v", "--volume"):
            if source := re.match(r"((?:[A-Za-z]:[/\\])?(?:\$\{[^}]*\}|[^:])*+):", volume):
                yield source[1]
        for mount in self.options.values("--mount"):
            yield from re.findall(r"(?:^|,)(?:source|src)=([^,]*)", mount)


def containers(commands: Iterable[Command]) -> Iterator[Container]:
    for command in commands:
        if command.program not in ENGINES:
            continue
        words = list(split_options(command.args, _takes_value).rest)
        if words[:1] == ["container"]:
            del words[0]
        if words[:1] in (["run"], ["create"]):
            options = split_options(words[1:], _takes_value)
            yield Container(options.rest[0] if options.rest else "", options)


def _takes_value(flag: str) -> bool:
    return not _SWITCH.fullmatch(flag)
