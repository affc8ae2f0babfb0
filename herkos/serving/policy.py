"""Settings turned into rules. Each engine is imported only if a flag asks for it."""

import os
from collections.abc import Callable, Iterator

from broker.policy.bounds import Bound
from broker.policy.rule import Policy, Rule
from broker.policy.rules.content import BlockSecrets, ContentGate
from broker.policy.rules.definitions import Baseline, ReadOnly
from broker.policy.rules.names import Allowlist, DenyMethod, DenyTool
from broker.session.config import Terms
from herkos.settings.schema import Settings


def build_terms(
    settings: Settings, server: str, find_leak: Callable[[object], str | None] | None
) -> Terms:
    baseline = _baseline(settings, server) if settings.baseline else None
    rules = [
        *_name_rules(settings),
        *([baseline] if baseline else []),
        *_call_rules(settings),
        *_content_rules(settings, find_leak),
    ]
    return Terms(
        Policy(rules), server, baseline, settings.confirm_tool, settings.timeout, settings.observe
    )


def _name_rules(settings: Settings) -> Iterator[Rule]:
    if settings.deny_method:
        yield DenyMethod(settings.deny_method)
    if settings.deny_tool:
        yield DenyTool(settings.deny_tool)
    yield Allowlist(settings.allow_tool, settings.allow_glob)


def _call_rules(settings: Settings) -> Iterator[Rule]:
    if settings.read_only:
        yield ReadOnly()
    if settings.check_schema:
        from broker.policy.rules.schema import CheckSchema

        yield CheckSchema()
    if settings.arg_under or settings.arg_match:
        from broker.policy.rules.arguments import ArgMatch, ArgUnder

        for rule, texts in ((ArgUnder, settings.arg_under), (ArgMatch, settings.arg_match)):
            if texts:
                yield rule(map(Bound.parse, texts))


def _content_rules(
    settings: Settings, find_leak: Callable[[object], str | None] | None
) -> Iterator[Rule]:
    if settings.block_secrets:
        from herkos.serving.secrets import find_credential

        yield BlockSecrets(find_credential)
    if find_leak:
        yield ContentGate(find_leak)


def _baseline(settings: Settings, server: str) -> Baseline:
    import shlex

    from scanner.baseline import load_baseline

    path = os.path.abspath(str(settings.baseline))
    pins = load_baseline(path).pins(server, [settings.url] if settings.url else settings.command)
    config = ["--config", pins.config] if pins.config else []
    return Baseline(pins, shlex.join(["herkos", "scan", *config, "--probe", "--baseline", path]))
