"""Secrets in the layouts that real files and programs give them, and what only looks like one."""

import base64
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scanner.detect.secrets import Context, find_secrets, mask_secrets, mask_value
from scanner.detect.secrets.mask import masked
from tests.scanner.detect import examples
from tests.scanner.detect.examples import KEY_LINES, PEM_LINES, VALUE, with_margin
from tests.scanner.samples import GITHUB_TOKEN

BY_NAME = [Context.CODE, Context.SETTINGS, Context.SECRETS_FILE]


def found(text, context=Context.CODE):
    return [text[start:end] for _, start, end in find_secrets(text, context)]


@pytest.mark.parametrize("layout", examples.KEYS)
def test_no_line_of_a_key_is_left(layout):
    text = f"before\n{examples.KEYS[layout]}\nport = 1"
    shown = masked(text, find_secrets(text))
    assert [line for line in KEY_LINES if line in shown] == []
    assert shown.startswith("before\n") and shown.endswith("\nport = 1")


@pytest.mark.parametrize("part", [slice(4), slice(-4, None)], ids=["head", "tail"])
def test_a_key_that_is_cut_short_is_found_line_by_line(part):
    text = f"@@ -11,5 +11,5 @@\n{with_margin('{0}: {1}', PEM_LINES[part])}\n-port = 1\n"
    assert sorted(found(text)) == sorted(set(PEM_LINES[part]) & set(KEY_LINES))


def test_markers_hide_nothing_but_a_key():
    text = "\n".join([*PEM_LINES[:2], "a: ; rm -r work", PEM_LINES[-1]])
    assert "rm -r work" in mask_secrets(text)


def test_a_key_in_base64_is_one():
    encoded = base64.b64encode(examples.PEM.encode()).decode()
    assert found(f"  tls: {encoded}\n", Context.FORM_ONLY) == [encoded]


@pytest.mark.parametrize("context", BY_NAME, ids=lambda context: context.name)
@pytest.mark.parametrize("layout", examples.LAYOUTS)
def test_the_value_is_found_and_nothing_else(layout, context):
    assert found(examples.LAYOUTS[layout], context) == [VALUE]


@pytest.mark.parametrize("text", [*examples.NO_SECRETS, *examples.SIGNED_LINKS])
def test_what_is_no_secret(text):
    assert found(text) == []


@pytest.mark.parametrize("link", examples.SIGNED_LINKS)
def test_a_signed_link_hides_no_other_secret(link):
    assert found(f"{link}&token={GITHUB_TOKEN}", Context.FORM_ONLY) == [GITHUB_TOKEN]
    assert found(f"{link}&password={VALUE}") == [VALUE]
    assert VALUE not in mask_secrets(link)


@pytest.mark.parametrize(
    "change",
    ['~ password = "{}" -> "{}"', " - name: DB_PASSWORD\n-  value: {}\n+  value: {}\n"],
)
def test_a_changed_value_is_found_before_and_after(change):
    assert found(change.format(VALUE, VALUE[::-1])) == [VALUE, VALUE[::-1]]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("Server=db;Password={};Encrypt=true", f"{VALUE}#a1"),
        ("Unseal Key 2: {}", KEY_LINES[0][:44]),
        ('{{"primaryKey": "{}"}}', KEY_LINES[0][:43] + "="),
        ("CREDENTIALS\tAS" + "IAQ3EGRZ7X2MNB5VLK\t2027-01-02T10:00:00Z\t{}\t", KEY_LINES[0][:40]),
        ("VAULT_SECRET_ID={}", "63199be0-abeb-475e-95b9-1d5dd097dba1"),
        ("INPUT_TOKEN={}", VALUE),
        ("PULL_SECRET={}", VALUE),
        ("Cookie: theme=dark; sessionid={}", VALUE.lower() * 2),
        ('new mysqli("localhost", "shop", "{}", "shop")', "Granite_2021"),
        ('auth=("svc", "{}")', "z2Y*GOsD!2qMV"),
        ('- "db_password={}"', "c3VwZXJzZWNyZXQxMjM="),
        ("Password={};Database=shop", "CorrectHorseBattery"),
        ("password: {}", "hunter2_prod"),
        ("password: {}", "Correct.Horse.Battery!"),
        ("define('DB_PASSWORD', '{}');", "SuperSecretKey1"),
        ("DB_PASSWORD={}", "k8%GW0LM1m%Zq4"),
        ("  .dockerconfigjson: {}", "eyJhdXRocyI6" + KEY_LINES[0]),
        ("DB_PASSWORD={}", "#a1b2c3"),
        ("API_KEY={}", "0x" + "3f78" * 10),
        ('"password": "{}"', "Correct horse battery staple."),
    ],
)
def test_a_value_of_its_own_shape_is_found_whole(text, value):
    assert found(text.format(value))[-1] == value


@pytest.mark.parametrize("size", [16, 24, 32])
def test_a_random_token_is_not_taken_for_words(size):
    chance = random.Random(size)
    tokens = (
        "".join(chance.choices(string.ascii_letters + string.digits, k=size)) for _ in range(2000)
    )
    assert [token for token in tokens if not found(f'"api_token": "{token}"')] == []


def test_a_string_that_code_adds_to_is_none_on_a_command_line():
    assert found("""sed -i 's/a/"token: "+err.Error()/' a.go""", Context.SETTINGS) == []


def test_a_variable_in_capitals_is_no_cursor():
    assert found(f"SYNC_TOKEN={VALUE}\nCURSOR_API_KEY={VALUE}") == [VALUE, VALUE]


def test_a_token_of_letters_alone_is_no_identifier():
    token = "hf_" + "qZrmKxLaWvBnPeTyUhGdSfJcXoIwEkRbMa"
    assert found(f"see {token}") == [token]


def test_a_json_value_is_masked_by_every_name_that_it_goes_by():
    hidden = {
        "argv": ["dbtool", "--token", VALUE],
        "credentials": {"value": VALUE},
        "env": [{"name": "DB_PASSWORD", "value": VALUE}],
        "password": 48151623,
    }
    assert VALUE not in str(shown := mask_value(hidden))
    assert (shown["argv"][:2], shown["password"]) == (["dbtool", "--token"], "[secret]")
    assert mask_value({"token": "then delete the branch"}) == {"token": "then delete the branch"}


@pytest.mark.parametrize(
    "unit",
    [
        *("password,", "password\n", "a,token\n", "token|", 'name: token\n value: "', "password "),
        *("curl ", "mysql ", "https://a?se=20&sig=", "token  ", 'token\\\\"', "value: name: key "),
        *(PEM_LINES[0] + "\n", PEM_LINES[-1] + "\n", "\\", "token: a1-"),
        *("kind: Secret\ndata: a\n", "token a: b\n", "password%3D%25", "&gt;token: ["),
        *("echo a:", "login(a, ", ":*:", "AKIA", '"random_password"', "secret_id ", "token: a,"),
        *("password is " + "Key" * 30, "curl \\\n", "assword'", "Password for the "),
        *("mysql", "mysql-", "mariadb", "token=a.b"),
        *("(a, token), ", "(a, token", "(a, b), (token, c, d), "),
    ],
)
def test_repetitive_text_is_searched_to_its_end(unit):
    """A quadratic search would run into the suite's time limit here."""
    text = f"{PEM_LINES[0]}{unit * 10_000}\n\n{GITHUB_TOKEN}"
    assert found(text)[-1].endswith(GITHUB_TOKEN[4:])


PIECES = [
    *"\n\\\"':=,|<> \t-",
    "%3D",
    "&gt;",
    "\x1b[0m",
    "password",
    "name",
    "value",
    "--token",
    VALUE,
    *PEM_LINES[::7],
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.sampled_from(Context))
def test_places_are_in_order_and_inside_the_text(text, context):
    edges = [edge for _, start, end in find_secrets(text, context) for edge in (start, end - 1)]
    assert edges == sorted(edges)
    assert all(0 <= edge < len(text) for edge in edges)
