import json
import os
import socket
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from broker.policy.bounds import Bound
from broker.policy.rule import SessionInfo, Subject, Wait
from broker.policy.rules.arguments import ArgMatch, ArgUnder
from broker.policy.rules.names import Allowlist, DenyTool
from broker.policy.rules.schema import CheckSchema


def decide(rule, arguments, tool="read", **definition):
    decision = rule.check(Subject(SessionInfo(), "tools/call", tool, definition, arguments))
    return decision.work() if isinstance(decision, Wait) else decision


def passes(rule, arguments, tool="read", **definition):
    return decide(rule, arguments, tool, **definition) is None


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    top = tmp_path_factory.mktemp("tree").resolve()
    for folder in ("work/a/b", "work-evil", "outside/deep"):
        (top / folder).mkdir(parents=True)
    work = top / "work"
    for link, target in {"out": "../outside/deep", "in": "a/b", "loop": "loop"}.items():
        (work / link).symlink_to(target)
    (work / "dangling").symlink_to(top / "outside" / "new")
    return work


@pytest.mark.parametrize(
    "value", ["{}", "{}/", "{}/new file", "{}/a/../c", "{}/in/x", "{}/50% off", ["{}/a", "{}/b"]]
)
def test_a_path_inside_passes(root, value):
    value = json.loads(json.dumps(value).replace("{}", str(root)))
    assert passes(ArgUnder([Bound.parse(f"path={root}")]), {"path": value})


@pytest.mark.parametrize(
    "arguments",
    [
        *(
            {"path": value}
            for value in [
                *("{}/..", "{}/../outside", "{}-evil/x", "{}/out", "{}/out/../x", "{}/dangling"),
                *("{}/in/../../x", "{}/loop/../out/x", "{}/%2e%2e/x", "{}/..\\x", "{}/.. "),
                *("~", "~/x", "a", "", "file:///etc", "file://{}/a", "{}/a\0", "{}/a\n/etc"),
                *(["{}/a", "/etc"], [["/etc"]], '["/etc"]', 7, None, True, {"a": "{}"}),
            ]
        ),
        {"path": "{}/a", "Path": "/etc"},
        {"PATH": "/etc"},
        {"edits": [{"path": "/etc"}]},
        {"edits": '[{"path": "/etc"}]'},
        '{"path": "/etc"}',
    ],
    ids=repr,
)
def test_a_way_out_is_refused(root, arguments, monkeypatch):
    monkeypatch.chdir(root)
    arguments = json.loads(json.dumps(arguments).replace("{}", str(root)))
    assert not passes(ArgUnder([Bound.parse(f"path={root}")]), arguments)


def test_an_argument_named_uri_takes_file_uris(root):
    rule = ArgUnder([Bound.parse(f"uri={root}")])
    assert passes(rule, {"uri": (root / "a b").as_uri()})
    assert not passes(rule, {"uri": f"file://{root}/%2e%2e/x"})
    assert not passes(rule, {"uri": f"file:///etc/passwd#/../..{root}"})


@settings(max_examples=400)
@given(st.lists(st.sampled_from(["..", ".", "", "a", "b", "in", "out", "work", "dangling"])))
def test_no_accepted_path_opens_outside_the_root(root, steps):
    path = "/".join([str(root), *steps])
    accepted = passes(ArgUnder([Bound.parse(f"path={root}")]), {"path": path})
    if accepted:
        assert Path(path).resolve().is_relative_to(root)
        assert Path(os.path.normpath(path)).resolve().is_relative_to(root)
    assert accepted or {"..", "out", "dangling"} & set(steps)


def test_an_absent_argument_passes_unless_the_rule_names_the_tool():
    assert passes(ArgMatch([Bound.parse("branch=main")]), None)
    scoped = ArgMatch([Bound.parse("git_*:branch=main"), Bound.parse("git_*:branch=fix/*")])
    assert passes(scoped, {"branch": "other"}, tool="read")
    assert passes(scoped, {"branch": "fix/a"}, tool="git_push")
    for arguments in ({}, {"branch": []}, {"Branch": "main"}):
        assert not passes(scoped, arguments, tool="git_push")


@pytest.mark.parametrize("value", ["a.txt", "../a.md", "x\na.md", 7, ["a.md", "b"], "A.MD"])
def test_a_value_that_does_not_match_is_refused(value):
    assert not passes(ArgMatch([Bound.parse("file=*.md")]), {"file": value})


def test_a_list_in_a_string_does_not_match_a_glob():
    assert not passes(ArgMatch([Bound.parse("file=*docs*")]), {"file": '["docs", "/etc"]'})


def test_names_are_allowed_strictly_and_denied_loosely():
    assert passes(Allowlist([], ["get_*"]), {}, tool="get_a")
    assert not passes(Allowlist([], ["get_*"]), {}, tool="GET_a")
    assert not passes(Allowlist([], ["*"]), {}, tool="a\0")
    assert not passes(DenyTool(["rm"]), {}, tool="RM ")


def test_a_schema_denial_names_the_rule_and_not_the_value():
    schema = {"properties": {"n": {"$ref": "#/$defs/n"}}, "$defs": {"n": {"type": "integer"}}}
    assert passes(CheckSchema(), {"n": 7}, inputSchema=schema)
    denial = decide(CheckSchema(), {"n": "hush"}, inputSchema=schema)
    assert denial.detail.endswith("properties/n/type is 'integer'")


def test_a_schema_is_read_in_its_own_dialect():
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "dependencies": {"a": ["b"]}}
    assert not passes(CheckSchema(), {"a": 1}, inputSchema=schema)


def doubling_references(depth):
    steps = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(depth)}
    return {"$ref": "#/$defs/0", "$defs": {**steps, str(depth): {}}}


@pytest.mark.parametrize(
    ("schema", "arguments", "cause"),
    [
        ({"properties": {"a": {"pattern": "^(a+)+$"}}}, {"a": "a" * 80 + "!"}, "more than 0.2 s"),
        ({"patternProperties": {"^(a+)+$": {}}}, {"a" * 80 + "!": 1}, "more than 0.2 s"),
        (doubling_references(60), {}, "more than 0.2 s"),
        ({"$ref": "#"}, {}, "could not be applied"),
        ({"type": 7}, {}, "could not be applied"),
    ],
)
def test_a_schema_that_gives_no_verdict_denies_that_call_alone(schema, arguments, cause):
    rule = CheckSchema(seconds=0.2)
    assert cause in decide(rule, arguments, inputSchema=schema).detail
    assert passes(rule, {"big": 10**400, "cut": "\ud83d"}, inputSchema={"required": ["cut"]})
    assert not passes(rule, {}, inputSchema={"required": ["cut"]})


def test_a_reference_is_never_fetched():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        schema = {"$ref": f"http://127.0.0.1:{listener.getsockname()[1]}/schema"}
        assert not passes(CheckSchema(), {}, inputSchema=schema)
        with pytest.raises(BlockingIOError):
            listener.accept()
