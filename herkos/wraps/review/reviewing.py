"""The steps of `review`: look, show, and then ask or do as the flags say."""

from collections.abc import Sequence
from typing import NamedTuple

import click

from broker.transport.discovery import Discovery
from herkos.errors import HerkosError
from herkos.text import advise, counted, herkos_command, printable, say_all, shell_command
from herkos.wraps.entries import is_once_wrapped, where
from herkos.wraps.inventory import Inventory
from herkos.wraps.probe import list_tools
from herkos.wraps.review.differences import compare
from herkos.wraps.review.gains import Rank
from herkos.wraps.review.server_review import ReviewItem, ServerReview
from herkos.wraps.tools.lookup import WrapSearch, find_wraps, require_one, unknown_name


class ApprovalFlags(NamedTuple):
    """What the flags approve."""

    tools: Sequence[str] = ()
    instructions: bool = False
    everything: bool = False

    def includes(self, item: ReviewItem) -> bool:
        name = item.change.name
        is_named = self.instructions if name is None else name in self.tools
        return is_named or (self.everything and item.rank is not Rank.POISONED)


def look(
    name: str | None, search: WrapSearch, named: Sequence[str]
) -> tuple[list[ServerReview], bool]:
    """Also returns whether every wrap could be looked at."""
    servers, is_complete = find_wraps(name, search)
    wraps = [wrap for copies in servers for wrap in copies if _has_baseline(wrap, name)]
    if name is None and not search.configs:
        startable = list(filter(_may_start, wraps))
        wraps, is_complete = startable, is_complete and len(startable) == len(wraps)
    comparisons = {}
    for wrap, found in list_tools(wraps, search.probe_timeout).items():
        if not isinstance(found, Discovery):
            advise(f"could not list the tools of {where(wrap.server)}: {found.reason}")
            for line in found.stderr_lines:
                advise(f"  {line}")
            is_complete = False
        if isinstance(found, Discovery) or wrap.seen_by_sessions:
            comparisons[wrap] = compare(wrap, found if isinstance(found, Discovery) else None)
    groups = ([comparisons[wrap] for wrap in copies if wrap in comparisons] for copies in servers)
    reviews = [ServerReview(group, named) for group in groups if group]
    reviews.sort(key=lambda review: min((item.rank for item in review.items), default=Rank.NONE))
    return reviews, is_complete


def _has_baseline(wrap: Inventory, name: str | None) -> bool:
    if not wrap.pins and not wrap.server.disabled:
        pin = wrap.server.register_command("--unset", "allow-tool", "--unset", "allow-glob")
        how = f"; `{pin}` approves and allows all its tools" if name else ""
        advise(f"{where(wrap.server)} has no baseline to compare with{how}")
    return wrap.pins is not None and not wrap.server.disabled


def _may_start(wrap: Inventory) -> bool:
    """A project's config may be a stranger's, unless this user wrapped it or has run it."""
    server = wrap.server
    if not server.may_be_a_strangers or wrap.seen_by_sessions or is_once_wrapped(server.file):
        return True
    again = shell_command(["herkos", "review", "--config", server.file])
    advise(f"did not start {where(server)}, which someone else may have written; `{again}` does")
    return False


def show(reviews: Sequence[ServerReview]) -> bool:
    """Returns whether all is as approved."""
    for review in reviews:
        say_all(review.lines(review.items))
        review.remember_shown()
    if differs := any(review.differs for review in reviews):
        advise("On a terminal it asks tool by tool. Or add --approve TOOL, or --approve-all.")
    return not differs


def ask(reviews: Sequence[ServerReview]) -> bool:
    is_done = True
    for review in reviews:
        say_all(review.lines([]))
        chosen = _ask_for_each(review)
        is_only_upkeep = (review.gone or review.has_new_launch) and not review.items
        if chosen or (is_only_upkeep and _prompt("Record this in the baseline? [y/N]") == "y"):
            is_done &= review.approve(chosen, [], drop_gone=True)
        review.forget_shown()
        left = [item.change.name for item in review.items if item not in chosen]
        if tools := list(dict.fromkeys(name for name in left if name)):
            deny = herkos_command("deny", review.name, *tools)
            advise(f"The others stay hidden. `{deny}` ends the reminders.")
    return is_done


def _ask_for_each(review: ServerReview) -> list[ReviewItem]:
    chosen = []
    for position, item in enumerate(review.items):
        say_all(review.lines_of(item))
        answer = _prompt(f"Approve and allow {item.subject}? [y/N, or a to see the rest at once]")
        chosen += [item] * (answer in ("y", "a"))
        if answer == "a":
            rest = review.items[position + 1 :]
            say_all(line for each in rest for line in review.lines_of(each))
            rest = list(filter(ApprovalFlags(everything=True).includes, rest))
            is_yes = (
                rest
                and _prompt(f"Approve and allow {counted(len(rest), 'more change')}? [y/N]") == "y"
            )
            return chosen + (rest if is_yes else [])
    return chosen


def _prompt(question: str) -> str:
    print(end="", flush=True)
    answer: str = click.prompt(printable(question), default="n", show_default=False, err=True)
    return {"yes": "y", "all": "a"}.get(answer.strip().lower(), answer.strip().lower())


def approve(
    reviews: Sequence[ServerReview], flags: ApprovalFlags, search: WrapSearch, name: str | None
) -> bool:
    owners = {tool: _owners(tool, reviews, search, name) for tool in flags.tools}
    is_done = True
    for review in reviews:
        known = [tool for tool in flags.tools if review in owners[tool]]
        chosen = list(filter(flags._replace(tools=known).includes, review.items))
        if not (chosen or known or flags.everything):
            continue
        say_all(review.lines(review.items if flags.everything else chosen))
        if unseen := review.not_shown_before(chosen):
            subjects = ", ".join(dict.fromkeys(item.subject for item in unseen))
            advise(
                f"Nothing of {review.name} was approved: {subjects} changed again since "
                "`review` showed it. Read it above, and run again."
            )
            review.remember_shown()
            is_done = False
            continue
        is_done &= review.approve(chosen, known, drop_gone=flags.everything)
        left = [item for item in review.items if item not in chosen]
        if not left:
            review.forget_shown()
        elif flags.everything:
            advise(
                f"{', '.join(item.subject for item in left)}: poisoned, so approved only by name"
            )
            is_done = False
    return is_done


def _owners(
    tool: str, reviews: Sequence[ServerReview], search: WrapSearch, name: str | None
) -> list[ServerReview]:
    """The servers that `--approve TOOL` means: those where it differs, else those that have it."""
    owners = [each for each in reviews if any(item.change.name == tool for item in each.items)]
    owners = owners or [each for each in reviews if tool in _tool_names(each)]
    if not owners:
        lead = f"{name} has no tool called" if name else "no server has a tool called"
        raise unknown_name(lead, tool, (known for each in reviews for known in _tool_names(each)))
    if name is None and len(names := dict.fromkeys(each.name for each in owners)) > 1:
        raise HerkosError(f"{' and '.join(names)} each have a tool {tool}; name the server")
    servers = [[each.wrap for each in review.comparisons] for review in owners]
    require_one(servers, search, ["review", owners[0].name, f"--approve={tool}"])
    return owners


def _tool_names(review: ServerReview) -> list[str]:
    return [
        name for each in review.comparisons for name in each.wrap.names if name in each.wrap.offered
    ]
