from contextlib import suppress
from ipaddress import IPv6Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from broker.errors import BrokerError
from broker.sandbox.hosts import AllowedHosts, HostPort, is_public, parse_destination


@pytest.mark.parametrize(
    ("rule", "authority", "expected"),
    [
        ("api.example.com", "api.example.com:8443", True),
        (" API.Example.com. ", "api.EXAMPLE.com.:443", True),
        ("api.example.com:443", "api.example.com:443", True),
        ("api.example.com:443", "api.example.com:80", False),
        ("example.com", "api.example.com:443", False),
        ("example.com", "example.com.other.test:443", False),
        ("*.example.com", "a.b.example.com:443", True),
        ("*.example.com", "example.com:443", False),
        ("*.example.com", "notexample.com:443", False),
        ("*.0.0.1", "127.0.0.1:443", False),
        ("*", "any.test:1", True),
        ("*:443", "any.test:443", True),
        ("*:443", "any.test:80", False),
        ("::1", "[0:0::1]:80", True),
        ("[::1]:80", "[::1]:81", False),
    ],
)
def test_a_rule_allows_what_it_names(rule, authority, expected):
    assert AllowedHosts([rule]).allows(*parse_destination(authority)) is expected


@pytest.mark.parametrize(
    "rule", ["", "a b", "a,b", "a:0", "a:65536", "a:x", "a..b", "a*", "*.", "*:", "[a]", "bü.test"]
)
def test_a_malformed_rule_is_refused_with_an_example(rule):
    with pytest.raises(BrokerError, match=r"api\.example\.com:443"):
        AllowedHosts([rule])


def test_a_url_given_as_a_rule_is_not_repeated():
    with pytest.raises(BrokerError, match="not a URL") as caught:
        AllowedHosts(["https://me:" + "hunter2@example.com/"])
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1"),
        *("100.64.0.1", "224.0.0.1", "255.255.255.255"),
        *("::", "::1", "fe80::1", "fd00::1", "fec0::1", "ff02::1", "::127.0.0.1"),
    ],
)
def test_no_name_or_wildcard_opens_a_private_address(address):
    assert not AllowedHosts(["*", "example.com"]).allows_address(address, 80)
    assert AllowedHosts([address]).allows_address(address, 80)


def test_a_listed_private_address_opens_only_its_port():
    allowed = AllowedHosts(["wiki.test", "10.1.2.3:443"])
    assert allowed.allows_address("10.1.2.3", 443)
    assert not allowed.allows_address("10.1.2.3", 22)


@pytest.mark.parametrize("address", ["1.2.3.4", "2600::1", "64:ff9b::1.2.3.4"])
def test_a_public_address_needs_no_listing(address):
    assert AllowedHosts(["example.com"]).allows_address(address, 443)


@given(st.ip_addresses(v=4))
def test_an_address_is_judged_alike_inside_an_ipv6_one(address):
    six_to_four = IPv6Address(b"\x20\x02" + address.packed + bytes(10))
    for wrapped in (f"::ffff:{address}", f"64:ff9b::{address}", str(six_to_four)):
        assert is_public(wrapped) == is_public(str(address))


@given(st.ip_addresses(), st.none() | st.integers(1, 65535))
def test_a_destination_reads_back(address, port):
    destination = HostPort(str(address), port)
    assert parse_destination(str(destination)) == destination


@given(st.text("aA1.:[]%@/ \n\u212a", max_size=12))
def test_whatever_is_accepted_is_plain_text(text):
    with suppress(ValueError):
        assert set(parse_destination(text).host) <= set("a1.:")
