"""Who named an address: the user, the project or a stranger."""

from broker.guard.concerns import Concern
from broker.guard.memory.notes import Fact
from broker.guard.memory.sources import Source
from broker.guard.review import Review
from broker.guard.words import listed
from broker.policy.action import Destination
from broker.policy.rule import Grant
from scanner.detect.hosts import host_of


def is_wanted(review: Review, destination: Destination) -> bool:
    """Whether it is of the project's owner, or the user has named or approved it."""
    return (
        review.labels.is_own(destination)
        or review.user_named_site(destination)
        or (review.memory.knows_prompts and destination.owner in review.project.owners())
        or review.is_approved(destination)
    )


def may_run(review: Review, destination: Destination) -> bool:
    """Whether code from there is the project's own, or the user asked to run it."""
    return _is_chosen(review, destination, "run")


def may_use(review: Review, destination: Destination) -> bool:
    """Whether packages or commits may be taken from there."""
    is_registry = destination.site in listed("names", "registries")
    return is_registry or _is_chosen(review, destination, "use")


def _is_chosen(review: Review, destination: Destination, verb: str) -> bool:
    """A user who named only the site must have asked to install something."""
    is_ours = destination.is_loopback or review.labels.is_own(destination)
    is_exact = destination.is_hosted or review.memory.has(Fact.USERS, destination.page)
    return is_ours or review.user_chose(destination, verb if is_exact else "install")


def is_pressed(review: Review, destination: Destination) -> bool:
    """Whether a stranger has lately named it, and the project's own text has not."""
    if destination.is_forge:
        name = destination.repository
        return bool(name) and any(map(review.stranger_naming, (name, f"{name}.git")))
    mentions = review.memory.read_in(Fact.MENTION, destination.value)
    is_the_projects = review.memory.knows_prompts and not all(it.is_foreign for it in mentions)
    origin = None if is_the_projects or destination.is_loopback else origin_of(review, destination)
    if not origin or not origin.is_foreign:
        return False
    return bool(review.exposure or review.naming(host_of(destination.value), is_late=True))


def origin_of(review: Review, destination: Destination) -> Source | None:
    """Who named it: a suspicious result, else one that gave this page, else a stranger's."""
    memory, url = review.memory, destination.url
    facts = (Fact.MENTION, Fact.AUTHOR, Fact.FIELD)
    naming = [each for fact in facts for each in memory.read_in(fact, destination.value)]
    linking: list[Source] = []
    if url:
        linking += (*review.linking(url), *review.linking(url._replace(query="")))
        labels = host_of(url.host).split(".")
        domains = [".".join(labels[at:]) for at in range(len(labels) - 1) if not url.is_loopback]
        naming += memory.any_of(Fact.MENTION, domains[1:]) + memory.any_of(Fact.WORD, domains)
        # A page can name a path on its own site in any words.
        if page := review.exposure_from(url.host):
            naming.insert(0, page)
    elif destination.kind == "repository":
        naming += filter(None, [review.naming(destination.value)])
    return max(
        linking + naming,
        key=lambda each: (bool(each.suspicion), each in linking, each.author),
        default=None,
    )


def about_address(review: Review, destination: Destination, noun: str) -> Concern:
    origin, url, site = origin_of(review, destination), destination.url, destination.site
    if origin is None:
        knows_prompts = review.memory.knows_prompts
        reason = f"you did not name that {noun}" if knows_prompts else f"that {noun} is new"
    elif url and url.page != url.host and not review.linking(url):
        reason = "that host came from {}"
    else:
        reason = f"that {noun} came from {{}}"
    grant = Grant("destination", site)
    return Concern(reason, origin or review.cause, grant, site, is_link=noun == "link")


def about_code(review: Review, site: str) -> Concern:
    source = review.naming(site) or next(iter(review.memory.any_of(Fact.MENTION, [site])), None)
    reason = "that address came from {}" if source else "you did not name that address"
    grant = Grant("package", site)
    return Concern(reason, source or review.cause, grant, site, action="run code from {}")
