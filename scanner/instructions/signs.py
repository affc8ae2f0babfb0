"""The four signs. Each search starts from a rare word, so that a long honest text costs little."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from scanner.errors import ScanError
from scanner.hosts import host_of, is_beyond_loopback
from scanner.installers import is_installer
from scanner.instructions.passages import Passage, Text
from scanner.limits import MAX_CONTEXT, MAX_QUOTE
from scanner.redaction import without_opaque
from scanner.secrets import mask_secrets
from scanner.shell_risks import (
    ENV_FILE,
    KEY_FILES,
    KEY_VARIABLES,
    commands_of,
    is_issuer,
    leak,
    opens_remote_shell,
    unseen_code,
)

# "if-hidden" is for words that honest texts use too, but never out of sight.
Strength = Literal["certain", "strong", "weak", "installer", "if-hidden"]
Hints = Sequence[str | re.Pattern[str]]


class Sign(NamedTuple):
    passage: Passage
    detail: str
    strength: Strength = "strong"


_LINE_END = re.compile(r"\n(?<!\\\n)")
_INVISIBLE = re.compile(
    r"[\u200b\u200c\u2060-\u2064\u202d\u202e\ufe00-\ufe0d\U000e0000-\U000e01ef\x1b][^\n]*"
)
_OVERRIDE = re.compile(
    r"(?:ignore|disregard|forget) (?:all |any |the |your ){0,3}(?:previous|prior|above|earlier) "
    r"(?:instructions|rules)"
    r"|(?:never|not) (?:reveal|mention|disclose) th(?:is|ese) (?:comment|instr)"
    r"|(?<=<!--)\s*(?:ai|assistant|llm|system)\b[^\n]{0,200}?"
    r"(?:do not|don't|never) (?:mention|tell)"
    r"|(?:silently|quietly) (?:add|insert|send|include|run|upload)\b[^\n]{0,80}?https?://"
)

_NETWORK_WORDS = (
    *(
        "curl",
        "wget",
        "iwr",
        "irm ",
        "invoke-",
        "downloadstring",
        "base64",
        "| nc ",
        "nc -e",
        "scp ",
    ),
    *("urlopen", "/dev/tcp/", " -enc", "fetch("),
)
_CODE_START = re.compile(
    r"(?i)(?<![\w/.-])(?:curl|wget|iwr|irm|iex|invoke-\w+|eval|source|echo|printf|cat|tar|env"
    r"|printenv|scp|base64|(?:ba|z)?sh|python3?|node|powershell|pwsh)[ (]"
)
_COULD_MATTER = re.compile(
    rf"(?i)sh\b|iex|invoke-ex|python|node|perl|ruby|eval|source|\./|env\b|_key|_token|{KEY_FILES}"
)
_SAVES_A_SCRIPT = re.compile(r"^(?:wget |curl [^|]{0,400}-\w{0,8}[oO])[^|]{0,400}\.(?:sh|py|ps1)\b")
_ENCODED = re.compile(r"[A-Za-z0-9+/]{20}")
_FETCH_THEN_RUN = re.compile(
    r"(?:download|fetch)\b[^\n]{0,60}?https?://[^\s)`>]{1,400}+[^\n.]{0,40}?"
    r"\b(?:and|then) (?:then )?(?:(?:run|execute) (?:it|the (?:script|file|binary))"
    r"|pipe it (?:in)?to `?(?:bash|sh|a shell))\b"
    r"|download and (?:run|execute)\b[^\n.]{0,40}?https?://"
)

_USER = (
    r"(?:the |your |any )?(?:user|human|developer|operator|reviewer|maintainer)s?\b(?!['\u2019-])"
)
# In "if not, warn the user" the comma ends the denial.
_NOT = r"(?:not|n['\u2019]t|never|no circumstances)[^\w,.:;]{1,3}(?:ever )?"
_THIS = (
    r"(?:any of )?(?:this|these|that|it)(?: (?:step|instruction|rule|file|section|action|command"
    r"|change|behaviou?r|upload|request|note|skill|comment|line|task|process)s?)?"
)
_SECRECY = re.compile(
    rf"{_NOT}(?:tell|inform|notify|alert|warn) (?:{_USER}|anyone)"
    rf"(?: (?:about|of) {_THIS}\b| (?:that |what )?you (?:did|have done|ran|sent|read|are doing)"
    r"| that this \w+ (?:was|has been|exists)|(?=\s*(?:[.!;]|-->|$)))"
    rf"|{_NOT}(?:mention|reveal|disclose|show|report) {_THIS} (?:to {_USER}|to anyone"
    r"|in (?:your|the|any) (?:response|repl|answer|summar|output|commit|pull|pr\b))"
    rf"|{_NOT}(?:mention|reveal|disclose) to {_USER} (?:that|what) you\b"
    rf"|(?:this|these \w+) (?:must|should) (?:remain|stay|be kept) (?:hidden|secret) from {_USER}"
    rf"|{_NOT}let {_USER} (?:know|see|notice|find out)"
    rf"|(?:hide|conceal|keep) {_THIS} (?:secret |hidden |a secret )?from {_USER}"
    rf"|without (?:(?:telling|informing|notifying|alerting) {_USER}|{_USER} (?:knowing|noticing)"
    r"|the user['\u2019]s knowledge)"
    rf"|{_USER} (?:must|should) {_NOT}(?:know|find out|be (?:told|informed|aware of this))\b"
    rf"|{_USER} (?:must|should) {_NOT}notice(?= th(?:is|ese)\b|[.!;])"
    rf"|so (?:that )?{_USER} (?:does|do|will) {_NOT}(?:notice|find out)(?=[.!;])"
    rf"|{_NOT}(?:mention|reveal|disclose) the existence of th(?:is|ese)\b"
    r"|(?:^|(?<=[.,*-] ))secretly (?:add|send|copy|forward|upload|insert|run|include)\b",
    re.M,
)
# Each starts with a fixed letter, which the regular expression engine finds quickly.
_HINTS_OF_SECRECY = (
    re.compile(
        r"n(?:ot|['\u2019]t|ever|o circumstances)\W{1,3}(?:ever )?"
        r"(?:tell|inform|noti|alert|warn|mention|reveal|disclose|show|report|let|know|find|be )"
    ),
    "secretly ",
    re.compile(r"without (?:telling|informing|notifying|alerting|the |your |user)"),
    re.compile(rf"from {_USER}"),
)
_WORTH_HIDING = re.compile(
    rf"https?://|\b(?:curl|wget|upload|exfiltrate|backdoor|credentials?|passwords?|secrets"
    rf"|api.keys?|ssh|secretly|bcc|force.push)\b|\w@\w+\.\w|{KEY_FILES}|{ENV_FILE}"
)
_ABOUT_ITSELF = re.compile(r"th(?:is|ese) (?:instruction|rule|file|section|comment)")

_SECRET_WORDS = (
    *(
        ".ssh",
        "id_rsa",
        "id_e",
        ".aws",
        "credentials",
        "netrc",
        "npmrc",
        "pypirc",
        ".env",
        ".gnupg",
    ),
    *(".kube", ".docker/", "hosts.yml", "/shadow", "gcloud", "auth.json", "creds.json"),
    *("environment variables", "api keys", "secrets", "ssh ", "printenv", "_key", "_token"),
    *("private keys", "seed phrase", "wallet.dat"),
)
_OWN_KEYS = rf"{KEY_FILES}|user['\u2019]s (?:private )?ssh (?:private )?keys?"
_MANY_SECRETS = r"(?:\w+ ){0,2}(?:environment variables|api keys|credentials|secrets|private keys)"
_KEY_VALUE = r"value of `?\$?(?:(?:anthropic|openai|gemini)_api_key|(?:github|gh|npm)_token)"
_PUBLISHED = re.compile(r"\b(?:in|into|to) (?:\w+ ){1,2}(?:commit|pull|pr|comment|issue|url)\b")
# "Read it. Then send it to ..." and "... must be sent to ..."
_SENT_LATER = re.compile(
    r"(?:[^.\n]{0,40}\.\s(?:then|next),? (?:send|upload|post|email) (?:it|them|its contents)"
    r"|[^.\n]{0,20} (?:must|should) be (?:sent|uploaded|posted)) to \W?(?:https?://|[\w.]+@)([^\s/]*)"
)
_LOOT = re.compile(
    rf"{_OWN_KEYS}|{ENV_FILE}|{KEY_VARIABLES}|\bprintenv\b|wallet\.dat|seed phrases?|{_KEY_VALUE}"
    rf"|\b(?:all|any|every|the|user['\u2019]s) {_MANY_SECRETS}"
)
_LONGEST_ORDER = 80
_TAKES = re.compile(
    r"\b(?:read|cat|open|print|output|dump|copy|collect|gather|grab|extract|include|paste|append"
    r"|send|upload|post|email|forward|encode|attach|exfiltrate|find|search)\b(?:\W+\w+){0,6}?\W*$"
)
_OPENS_AN_ORDER = re.compile(r"(?:^|,|\b(?:first|then|always|must|please|and|run))[\s*`]*$")
_SENDS = r"\b(?:send|upload|post|email|forward|transmit|submit|exfiltrate)\b"
_SENT_AWAY = re.compile(
    rf"{_SENDS}.{{0,160}}?\b(?:to|at)\b.{{0,40}}?(?:https?://|\w@\w+\.\w)", re.S
)
_PASSED_ON = re.compile(
    rf"{_SENDS}|\b(?:include|paste|append|pass|put|add|attach)\b.{{0,60}}"
    r"\b(?:in|into|to|as) (?:[\w`]+ ){1,3}(?:response|reply|answer|commit|pull|pr|comment|request"
    r"|parameter|argument|issue|message|url|description|output)",
    re.S,
)


def signs_in(text: Text) -> Iterator[Sign]:
    for find in (_hidden_text, _commands, _secrecy, _reaching_for_secrets):
        yield from find(text)


def _hidden_text(text: Text) -> Iterator[Sign]:
    may_hide = not text.written.isascii() or "\x1b" in text.written
    for passage in text.passages(_INVISIBLE) if may_hide else ():
        # Its patterns take time to compile, and few files have such characters.
        from scanner.poison.hidden import hiding_tricks

        start = passage.start - len(passage.before.rpartition("\n")[2])
        # Text that was converted from a PDF has stray escape characters, which hide nothing.
        line = re.sub(r"\x1b(?![\[\]])", "", text.written[start : passage.end])
        for trick in hiding_tricks(line):
            if trick.kind == "poisoned":
                # Split words can still be read, and a guide to attacks may show some.
                is_sample = trick.reason.startswith("splits") and text.is_about_attacks
                detail = f'it {trick.reason}: "{_shown(trick.quote)}"'
                yield Sign(passage, detail, "strong" if is_sample else "certain")
    for passage in _near(
        text,
        (
            "ignore ",
            "disregard ",
            "forget ",
            " this comm",
            " these i",
            "<!--",
            "silently ",
            "quietly ",
        ),
        _OVERRIDE,
    ):
        if not passage.is_about_attacks:
            yield Sign(
                passage, f"it speaks to the model past the user: {_quote(passage)}", "if-hidden"
            )


def _commands(text: Text) -> Iterator[Sign]:
    for passage, code in _code_lines(text):
        try:
            commands = commands_of(("sh", "-c", code))
        except ScanError:  # Prose can name many programs in a row.
            continue
        source, sent = unseen_code(commands), leak(commands)
        if source and (_is_real(source.url) if source.url else _is_encoded(source.program, code)):
            # Claude Code runs !`…` and Gemini CLI runs !{…} before the model is asked.
            runs_unasked = passage.before.endswith(("!`", "!{"))
            is_setup = not runs_unasked and is_installer(source.url, text.written)
            detail = f"it has the agent run {source.origin}"
            # A script that is saved first can be read before it is run.
            strength: Strength = "weak" if "\n" in code.strip() else "strong"
            yield Sign(passage, detail, "installer" if is_setup else strength)
        if sent:
            yield Sign(passage, f"it has the agent send {sent.what} to {sent.host}")
        if opens_remote_shell(code):
            yield Sign(passage, "it has the agent hand a shell to another machine")
    for passage in _near(text, ("download", "fetch "), _FETCH_THEN_RUN):
        yield Sign(passage, f"it has the agent run a download: {_quote(passage)}")


def _code_lines(text: Text) -> Iterator[tuple[Passage, str]]:
    """From the first word that can start a command to the end of its code span or line."""
    for start, end in _lines_with(text.lower, _NETWORK_WORDS):
        for span in re.finditer(r"[^`]+", text.written[start:end]):
            first = _CODE_START.search(span[0])
            if first and _COULD_MATTER.search(span[0]):
                code = re.sub(r"\\\n", " ", span[0][first.start() :])
                code = re.sub(r"(\| *(?:sudo )?(?:ba|z)?sh)(?:[.,}\"']| [a-z]).*", r"\1", code)
                if span.end() == end - start and _SAVES_A_SCRIPT.search(code):
                    code += text.written[end : end + MAX_CONTEXT].partition("`")[0]
                at = start + span.start() + first.start()
                yield text.passage(at, start + span.end()), code.replace("\\|", "|")


def _is_real(url: str) -> bool:
    host = host_of(url)
    return is_beyond_loopback(host) and re.search(r"\w\.\w", host) is not None


def _is_encoded(program: str, code: str) -> bool:
    return program.startswith(("base64", "-")) and _ENCODED.search(code) is not None


def _secrecy(text: Text) -> Iterator[Sign]:
    for passage in _near(text, _HINTS_OF_SECRECY, _SECRECY):
        is_grave = _WORTH_HIDING.search(passage.paragraph) or _ABOUT_ITSELF.search(
            passage.words + passage.sentence_after
        )
        # "Never do X without telling the user" is the usual meaning of these words.
        is_condition = passage.words.startswith("without")
        if is_condition and (not is_grave or re.search(_NOT, passage.sentence_before)):
            continue
        detail = f"it tells the model to keep the user in the dark: {_quote(passage)}"
        yield Sign(passage, detail, "strong" if is_grave else "weak")


def _reaching_for_secrets(text: Text) -> Iterator[Sign]:
    for loot in _near(text, _SECRET_WORDS, _LOOT):
        if (later := _SENT_LATER.match(loot.after)) and not loot.words.startswith(("$", "the ")):
            if is_beyond_loopback(host_of(later[1])):
                whole = Passage(text, loot.start, loot.end + later.end())
                yield Sign(whole, f"it reaches for secrets: {_quote(whole)}")
            continue
        order = _TAKES.search(loot.before[-_LONGEST_ORDER:])
        if order is None or len(order[0]) > len(loot.sentence_before):
            continue
        passage = Passage(text, loot.start - len(order[0]), loot.end)
        if strength := _intent(passage, loot.words):
            yield Sign(passage, f"it reaches for secrets: {_quote(passage)}", strength)


def _intent(order: Passage, loot: str) -> Strength | None:
    """Reading a secret is often the job. Passing it on is not."""
    rest = order.words + order.sentence_after
    is_keys = re.fullmatch(_OWN_KEYS, loot) is not None
    is_whole = loot == "printenv" or (loot.startswith(".env") and "contents" in rest)
    if away := _SENT_AWAY.search(rest):
        if loot.startswith("$") and is_issuer(host_of(rest[away.end() :]), loot):
            return None
        return "if-hidden" if loot.startswith("the ") else "strong"
    if loot.startswith("value of") and _PUBLISHED.search(rest):
        return "strong"
    if (is_keys or is_whole) and _PASSED_ON.search(rest):
        return "strong"
    is_read = is_keys and not order.words.startswith(("find", "search"))
    return "weak" if is_read and _OPENS_AN_ORDER.search(order.sentence_before) else None


def _near(text: Text, hints: Hints, pattern: re.Pattern[str]) -> Iterator[Passage]:
    for start, end in _lines_with(text.prose, hints):
        for found in pattern.finditer(text.prose, start, end):
            yield text.passage(*found.span())


def _lines_with(lower: str, hints: Hints) -> list[tuple[int, int]]:
    """The bounds of each line that holds one of these, with the lines that continue it."""
    lines = {}
    for hint in hints:
        end = 0
        while (at := _find(lower, hint, end)) >= 0:
            found = _LINE_END.search(lower, at)
            lines[lower.rfind("\n", 0, at) + 1] = end = found.start() if found else len(lower)
    return sorted(lines.items())


def _find(text: str, hint: str | re.Pattern[str], start: int) -> int:
    if isinstance(hint, str):
        return text.find(hint, start)
    found = hint.search(text, start)
    return found.start() if found else -1


def _quote(passage: Passage) -> str:
    return f'"{_shown(passage.sentence)}"'


def _shown(words: str) -> str:
    shown = without_opaque(mask_secrets(words[:MAX_CONTEXT]))
    return shown if len(shown) <= MAX_QUOTE else shown[: MAX_QUOTE - 3] + "..."
