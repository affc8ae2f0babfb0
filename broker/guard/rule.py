"""The guard as a rule of the judge: it notes each prompt and result, and reviews each call."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import filterfalse

from broker.guard.checks import concerns_about, covers_of
from broker.guard.checks.own import Refusal, refuse
from broker.guard.concerns import Concern, question
from broker.guard.limits import MAX_INLINE_CALL
from broker.guard.memory.notes import Fact, Memory
from broker.guard.memory.results import text_of
from broker.guard.memory.sources import Audience, Author, Source
from broker.guard.memory.store import StateUnreadable
from broker.guard.outcome import new_paths, note_outcome
from broker.guard.project import Project, project_at
from broker.guard.review import GuardOptions, Review
from broker.limits import MAX_INLINE_RESULT
from broker.policy.action import Action, Effect, Tools
from broker.policy.rule import Allow, Ask, Decision, Deny, Rule, Stage, Subject, Wait
from broker.protocol.frames import READING_METHODS, Json, as_object
from scanner.detect.files import is_secret_file


class Guard(Rule):
    name = "guard"
    stage = Stage.APPROVAL
    needs_definition = True
    result_methods = READING_METHODS

    def __init__(
        self, options: GuardOptions, tools: Tools, memory_of: Callable[[Subject], Memory]
    ) -> None:
        self._options, self._tools, self._memory_of = options, tools, memory_of

    def check(self, subject: Subject) -> Decision:
        review = partial(self._review, subject)
        return Wait(review) if subject.size > MAX_INLINE_CALL else review()

    def check_result(self, subject: Subject, result: Json) -> Decision:
        note = partial(self._note, subject, result)
        return Wait(note) if subject.size > MAX_INLINE_RESULT else note()

    def note_prompt(self, subject: Subject, text: str, is_users: bool) -> None:
        """A subagent's task is the agent's own words, which vouch for nothing."""
        from broker.guard.memory.prompts import named_by, split_prompt, wished_by

        typed, added = split_prompt(text) if is_users else ("", "")
        memory, source = self._memory_of(subject), self._source(subject, "a prompt")
        try:
            memory.store.refresh()
            if typed.strip():
                users = source._replace(author=Author.USER, audience=Audience.PROJECT)
                named = named_by(typed, subject.folder)
                memory.note_facts(users, {Fact.USERS: named, Fact.WISHED: wished_by(typed)})
            if added:
                notice = source._replace(author=Author.PROGRAM, audience=Audience.PROJECT)
                memory.note(notice, Action("a prompt", Effect.READ, kind="report"), added, {})
        except StateUnreadable:
            memory.store.note_miss()

    def _review(self, subject: Subject) -> Ask | Deny | None:
        action, memory = self._tools.read(subject), self._memory_of(subject)
        does_nothing = not (action.reads or action.deeds or action.kind == "brief")
        if action.effect is Effect.READ and action.is_local and does_nothing:
            return None
        memory.absent.extend(filterfalse(os.path.lexists, new_paths(action)))
        try:
            concerns = self._concerns(subject, action, memory)
        except Refusal as refusal:
            return Deny(str(refusal))
        if not concerns:
            return None
        with suppress(StateUnreadable):
            covered = () if action.effect is Effect.PAY else concerns
            covers = [cover for it in covered for cover in (*covers_of(it), *it.also_covered)]
            call = memory.label_of_call(action)
            asked = self._source(subject, action.tool)._replace(is_own=True, place=call)
            memory.note_facts(asked, {Fact.QUESTIONED: [call, *covers]})
        places = [each.value for each in action.destinations if each.value] or action.paths
        ask = question(action.effect, places, concerns)
        targets = tuple(map(self._project_of(subject).short, ask.targets))
        return ask._replace(targets=targets) if action.kind else ask

    def _concerns(self, subject: Subject, action: Action, memory: Memory) -> list[Concern]:
        try:
            memory.store.refresh()
            review = self._review_of(subject, memory)
            found = concerns_about(review, action)
            # A client has read its instructions and the prompt's files before any hook is run.
            has_read = action.kind or memory.knows_prompts or review.cause
            return found if has_read else []
        except StateUnreadable as error:
            for part in action.steps or (action,):
                refuse(self._options, self._project_of(subject), part, wants_settings=False)
            cause = f"the guard's record of what the agent has read cannot be used ({error})"
            lost = [Concern(f"{cause}, and a new chat or a restart of the client starts a new one")]
            reads_secrets = any(map(is_secret_file, action.reads))
            is_harmless = action.effect is Effect.READ and not (reads_secrets or action.deeds)
            return [] if is_harmless else lost

    def _note(self, subject: Subject, result: Json) -> Allow | Deny | None:
        action, memory = self._tools.read(subject), self._memory_of(subject)
        try:
            memory.store.refresh()
            review = self._review_of(subject, memory)
            source = self._source(subject, action.tool)._replace(
                is_shown_code=self._options.is_context_server, launch=review.launch
            )
            if self._options.names_targets and (server := subject.definition.get("server")):
                source = source._replace(command=subject.definition["name"], target=server)
            suspicion = note_outcome(review, source, action, text_of(result), subject.is_cleared)
        except StateUnreadable as error:
            if memory.store.note_miss():
                return None
            return Deny(f"the guard cannot note this result ({error}); tell the user")
        if not suspicion:
            return None
        event = {"event": "suspicious_result", "call": subject.record, "reason": suspicion}
        return Allow(event={**event, "rule": self.name, "tool": action.tool})

    def _review_of(self, subject: Subject, memory: Memory) -> Review:
        options, session = self._options, subject.session
        if server := subject.definition.get("server") if subject.chat else None:
            options = options._replace(launch=f"{options.launch} {server}")
        return Review(options, memory, self._project_of(subject), session)

    def _source(self, subject: Subject, tool: str) -> Source:
        session = subject.session.log_id
        return Source(self._options.server, tool, session, subject.record, int(time.time()))

    def _project_of(self, subject: Subject) -> Project:
        return project_at(subject.session.project or subject.folder)


class ResourceGuard(Rule):
    """The address of a resource is judged as that of a fetch, though its request is no call."""

    name = Guard.name
    stage = Stage.CONTENT

    def __init__(self, guard: Guard) -> None:
        self._guard = guard

    def check(self, subject: Subject) -> Decision:
        if subject.method not in ("resources/read", "resources/subscribe", "prompts/get"):
            return None
        return self._guard.check(subject._replace(arguments=as_object(subject.body).get("params")))
