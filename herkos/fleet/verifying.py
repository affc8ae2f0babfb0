"""`herkos verify --fleet`: a verdict on the team, then one on each member."""

import json

from herkos.fleet.reading import Fleet
from herkos.history.verdicts import facts_text, note_text
from herkos.text import say
from receipts.fleet.reading.verdict import MemberVerdict, verify_member
from receipts.verification.verdict import Status, verdict_from_notes

_COUNTS = ("sessions", "calls", "denied")


def verify_fleet(fleet: Fleet, as_json: bool) -> Status:
    members = [verify_member(folder) for folder in fleet.folders()]
    store_notes = fleet.store_notes()
    facts = {name: sum(getattr(member, name) for member in members) for name in _COUNTS}
    verdict = verdict_from_notes(facts, [*(n for m in members for n in m.notes), *store_notes])
    if as_json:
        notes = [{"member": m.name, **note._asdict()} for m in members for note in m.notes]
        notes += [{"member": None, **note._asdict()} for note in store_notes]
        head = {"status": verdict.status, "kind": "fleet", **facts, "reason": verdict.reason}
        print(json.dumps({**head, "members": list(map(_member_data, members)), "notes": notes}))
        return verdict.status
    say(f"{verdict.status}  members={len(members)} {facts_text(facts)}  {verdict.reason}")
    width = max(len(member.name) for member in members)
    for member in members:
        counts = facts_text({name: getattr(member, name) for name in _COUNTS})
        reported = f" reported={member.last_report[:19]}Z" if member.last_report else ""
        say(f"{member.name:{width}}  {member.status:10}  {counts}{reported}")
        for note in member.notes:
            say(f"  {note_text(note)}")
    for note in store_notes:
        say(f"in the store: {note_text(note)}")
    return verdict.status


def _member_data(member: MemberVerdict) -> dict[str, object]:
    return {
        "name": member.name,
        "status": member.status,
        **{name: getattr(member, name) for name in _COUNTS},
        "last_report": member.last_report or None,
    }
