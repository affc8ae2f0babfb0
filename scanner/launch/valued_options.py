"""Which options of each package runner take the next word as their value, from its own help."""

import re
from collections.abc import Callable

# Every setting of npm that is no switch and can bear on `exec` or `install`, and its old ones.
_NPM = (
    r"-[pcwCLm]|--(?:package|call|reg(?:istry)?|cache(?:-m(?:ax|in))?|prefix|(?:user|global)config"
    r"|workspace|loglevel|node-(?:options|arg|gyp)|(?:script-)?shell|before|enjoy-by|omit|include"
    r"|allow-(?:directory|file|git|remote|scripts)|also|only|audit-level|auth-type|ca|cafile|cert"
    r"|key|cpu|os|libc|depth|fetch-(?:retries|retry-\w+|timeout)|git|heading|(?:https-|no)?proxy"
    r"|install-strategy|local-address|location|lockfile-version|logs-(?:dir|max)|maxsockets"
    r"|message|min-release-age(?:-exclude)?|otp|replace-registry-host|save-prefix|scope|tag|umask"
    r"|user-agent|access|editor|viewer|which|npm|_auth|[@/]\S+)"
)
_PNPM = (
    r"-[CF]|--(?:package|dir|filter|reporter|loglevel|allow-build|registry|store-dir|cpu|os|libc)"
)
_BUN_AND_YARN = r"-p|--(?:package|cwd|registry)"
_UV = (
    r"-[pwcbifPCr]|--(?:from|with(?:-editable|-requirements|-executables-from)?|index|cert|color"
    r"|python(?:-platform|-version|-preference)?|(?:extra-)?index-url|default-index|find-links"
    r"|(?:build-)?constraints?|overrides?|excludes|env-file|directory|project|cache-dir|resolution"
    r"|config-(?:file|settings?)|prerelease|(?:[a-z-]+-)?package|(?:index|fork)-strategy|link-mode"
    r"|keyring-provider|exclude-newer|(?:no-)?extra|(?:no-|only-|upgrade-)?group|torch-backend"
    r"|allow-insecure-host|trusted-host|output-format)"
)
_PIP = (
    r"-[Ccefirt]|--(?:abi|cache-dir|(?:client-)?cert|config-settings|constraint|editable|log|src"
    r"|exists-action|(?:extra-)?index-url|find-links|global-option|implementation|platform|prefix"
    r"|keyring-provider|(?:no|only)-binary|progress-bar|proxy|python(?:-version)?|report|retries"
    r"|requirements?|root(?:-user-action)?|target|timeout|trusted-host|upgrade-strategy|group"
    r"|use-(?:deprecated|feature))"
)
_PIPX = r"-i|--(?:spec|with|python|index-url|pip-args|suffix|preinstall|backend)"
# Its permissions, such as --allow-net, take a value only after `=`.
_DENO = (
    r"-[cL]|--(?:cert|conditions|config|cpu-prof-(?:dir|interval|name)|ext|location|log-level|lock"
    r"|minimum-dependency-age|preload|require|seed|import-map|port|host)"
)
_GO = (
    r"--?(?:C|p|cover(?:mode|pkg)|(?:asm|gccgo|gc|ld)flags|buildmode|compiler|installsuffix|mod"
    r"|modfile|overlay|pgo|pkgdir|tags|toolexec|exec)"
)
_DOTNET = r"-[av]|--(?:version|(?:add-)?source|configfile|arch|framework|verbosity)"

_BY_RUNNER = {
    **dict.fromkeys(["npx", "npm"], _NPM),
    **dict.fromkeys(["pnpx", "pnpm"], _PNPM),
    **dict.fromkeys(["bunx", "bun", "yarn"], _BUN_AND_YARN),
    **dict.fromkeys(["uvx", "uv"], _UV),
    **dict.fromkeys(["dnx", "dotnet"], _DOTNET),
    "uv pip install": f"{_UV}|{_PIP}",
    "pip": _PIP,
    "pipx": _PIPX,
    "deno": _DENO,
    "go": _GO,
}


def takes_value(runner: str) -> Callable[[str], bool]:
    """`runner` is a program, with the words of its subcommand so far."""
    pattern = re.compile(_BY_RUNNER.get(runner) or _BY_RUNNER[runner.split()[0]])
    return lambda flag: pattern.fullmatch(flag) is not None
