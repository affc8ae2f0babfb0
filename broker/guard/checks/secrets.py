"""A secret is shown to the model, copied, committed or sent."""

import re
from collections.abc import Callable, Iterable, Iterator

from broker.guard.checks.scripts import written_text
from broker.guard.concerns import Concern, file_name
from broker.guard.labels import secret_variables
from broker.guard.memory.copies import sources_of_secrets
from broker.guard.memory.sources import Source
from broker.guard.project import file_text, files_under, real_path
from broker.guard.review import Review
from broker.policy.action import Action
from broker.policy.rule import Grant
from scanner.detect.decoding import readings
from scanner.detect.files import is_secret_file, secret_places
from scanner.detect.letters import letters_of
from scanner.detect.secrets import MASK, Context, Secret, find_secrets
from scanner.detect.shell.reading import Deed, Output

_LOADS_VARIABLES = r"(?i)env[-_]?file|dotenv|\s-e\s"
_SHOWS_NAMES = r"(?:cut -d ?= -f ?1|sed (?:-[nE] )?s/=\.\*\$?/[^/&\\]*/p?) [^\s-]\S*"
_SETTING_OR_REMARK = r"(?:# ?)?(?:export )?[A-Z][A-Z\d_]{0,60} ?=.*|(?:#[A-Za-z ,.-]*)?"
_EXAMPLE = r"@(?:localhost|127\.0\.0\.1|host|db)[:/]"  # After a made-up password.
_MAX_FILES_READ = 8


def of_files(review: Review, action: Action) -> Iterator[Concern]:
    """A secrets file is committed, copied to another name, or shown to the model."""
    step = action.step
    secrets: Iterable[str] = ()
    verb = "read"
    if Deed.COMMIT in action.deeds:
        secrets, verb = _committed(review, action), "commit"
    elif any(path.endswith("/.gitignore") for path in action.writes):
        secrets, verb = _no_longer_ignored(review, action), "stop ignoring"
    elif not all(map(is_secret_file, action.writes)):
        secrets, verb = action.reads, "copy"
    elif action.is_printed and not action.writes and not (step.script or step.contacts):
        secrets = (path for path in _shown(action) if not review.user_named_file(path))
    shows_one = step.output is Output.SECRET and action.is_printed and not step.script
    if shows_one and not review.user_said(step.command.split()[-1:]):
        grant = Grant("command", step.command)
        yield Concern("it shows a credential", review.cause, grant, step.command, action="run {}")
    for path in secrets:
        if _holds_secrets(review, path):
            reason, grant = "that is a secrets file", Grant("secrets", path)
            yield Concern(reason, review.cause, grant, path, action=f"{verb} {{}}")


def _shown(action: Action) -> tuple[str, ...]:
    """An unknown program is taken to show each file that it is given, unless it loads variables."""
    step = action.step
    is_cut = re.fullmatch(_SHOWS_NAMES, action.command) and all(
        map(_has_a_value_a_line, step.reads)
    )
    is_known = step.command or re.search(_LOADS_VARIABLES, action.command)
    reads = step.reads if action.flow else action.reads
    return (() if is_cut or step.has("--env-file") else reads) + (() if is_known else step.names)


def _has_a_value_a_line(path: str) -> bool:
    """Whether no value goes on over lines, as a key does, and no comment holds one."""
    lines = file_text(path).splitlines()
    return all(re.fullmatch(_SETTING_OR_REMARK, line) for line in lines) and ".env" in path


def _holds_secrets(review: Review, path: str) -> bool:
    """Whether it is a secrets file, or a folder with the user's credentials in it."""
    project = review.project
    if not (is_secret_file(path) or is_secret_file(real_path(path))):
        places = (project.home + each[1:] for each in secret_places() if each[0] == "~")
        return not project.holds(path) and bool(files_under(path, places))
    # Such names as `.npmrc` and `secrets.yml` are also those of a project's plain settings.
    text = file_text(path) if project.holds(path) and "env" not in path.rpartition("/")[2] else ""
    return len(text.split()) <= 1 or bool(find_secrets(text, Context.SECRETS_FILE))


def _committed(review: Review, action: Action) -> list[str]:
    project = review.project
    within = [each for path in action.reads for each in files_under(path, project.secrets_files())]
    is_forced = re.search(r"\s(?:-f|--force)\b|^git stash", action.command)
    return [*action.reads, *(each for each in within if is_forced or project.would_commit(each))]


def _no_longer_ignored(review: Review, action: Action) -> list[str]:
    """The secrets files that an edit of .gitignore takes out of it, or makes an exception for."""
    text = written_text(action)
    before, after = (text, "") if action.step.program == "sed" else (action.replaced, text)
    dropped = set(re.findall(r"\w+", before)) - set(re.findall(r"\w+", after))
    dropped |= set(re.findall(r"(?m)^!\W*(\w+)\s*$", text))
    files = review.project.secrets_files()
    return [path for path in files if re.findall(r"\w+", path.rpartition("/")[2])[0] in dropped]


def kept(review: Review, action: Action) -> Iterator[Concern]:
    """A value from a secrets file goes into a file or a commit, which may be pushed or served."""
    text = written_text(action)
    if Deed.COMMIT in action.deeds:
        text = action.everything
        for name in (name for step in action.flow for name in secret_variables(step)):
            yield Concern(f"the variable {file_name(name)}", is_carried=True, action="commit")
    knows_some = review.project.secret_pieces() or review.memory.store.summary.has_secret_file
    if knows_some and not any(map(is_secret_file, action.writes)):
        yield from _known(review, readings(text), lambda source: source.is_secret_file)


def sent(review: Review, action: Action) -> Iterator[Concern]:
    """A secret is anywhere in the arguments. One that the agent never read counts by its form."""
    texts = list(readings(action.everything))
    if known := _known(review, texts, lambda _: True):
        yield from known
        return
    found = [each for text in texts for each in find_secrets(text) if not _is_a_sample(text, each)]
    # A file of the project with an ordinary name may hold one too.
    for path in action.reads[:_MAX_FILES_READ] if action.flow and action.effect.acts else ():
        if not is_secret_file(path) and not review.user_named_file(path):
            found += find_secrets(file_text(path), Context.CODE)
    if found:
        yield Concern(f"a credential ({found[0].kind})", is_carried=True)


def _is_a_sample(text: str, secret: Secret) -> bool:
    return re.compile(_EXAMPLE).match(text, secret.end) is not None


def _known(review: Review, texts: Iterable[str], counts: Callable[[Source], bool]) -> list[Concern]:
    """For the first secret that the agent has read, or that the project's secrets files hold.

    The question does not show the call's text, in which a secret may have no form to mask.
    """
    pieces = review.project.secret_pieces()
    for letters in map(letters_of, texts):
        source = next(filter(counts, sources_of_secrets(review.memory, letters)), None)
        if source or any(piece in letters for piece in pieces):
            reason = "a secret from {}" if source else "a secret of the project"
            return [Concern(reason, source, is_carried=True, excerpt=MASK)]
    return []
