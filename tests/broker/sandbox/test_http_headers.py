import pytest
from hypothesis import given
from hypothesis import strategies as st

from broker.sandbox.http_headers import END, ProxyRequest, parse_request


def test_a_tunnel_names_its_host():
    assert parse_request(b"CONNECT A.test:8443 HTTP/1.0") == ProxyRequest("a.test", 8443, None)


def test_a_plain_request_is_rewritten_for_its_host_alone():
    request = parse_request(
        b"GET http://a.test?q=1 HTTP/1.1\r\nHOST: b.test\r\nProxy-Authorization: x\r\n"
        b"Connection: keep-alive\r\nAccept: */*"
    )
    head = b"GET /?q=1 HTTP/1.1\r\nHost: a.test\r\nAccept: */*\r\nConnection: close\r\n\r\n"
    assert request == ProxyRequest("a.test", 80, head)


@pytest.mark.parametrize(
    "head",
    [
        b"GET /private HTTP/1.1\r\nHost: a.test",
        b"GET https://a.test/private HTTP/1.1",
        b"GET http://private@a.test/ HTTP/1.1",
        b"GET http://a.test\\private.test/ HTTP/1.1",
        b"GET http://a.test/ HTTP/1.1\r\nA: private\nHost: b.test",
        b"GET http://a.test/ HTTP/1.1\r\nHost : private",
        b"GET http://a.test/ HTTP/1.1\r\nA: b\r\n private",
        b"CONNECT a.test:private HTTP/1.1",
        b"CONNECT [private]:1 HTTP/1.1",
    ],
)
def test_a_doubtful_request_is_refused_without_being_repeated(head):
    with pytest.raises(ValueError) as caught:
        parse_request(head)
    assert "private" not in str(caught.value)


PIECES = [b"\r", b"\n", b"\r\n", b"Host:", b"A:", b" ", b"b.test", b"\0", b"\xff", b"@", b"/"]
NOISE = st.lists(st.sampled_from(PIECES), max_size=5).map(b"".join)


@given(NOISE, NOISE)
def test_what_goes_on_is_one_head_with_one_host(in_path, in_headers):
    try:
        request = parse_request(b"GET http://a.test/%s HTTP/1.1\r\nA:%s" % (in_path, in_headers))
    except ValueError:
        return
    assert request.host == "a.test"
    assert request.head.index(END) == len(request.head) - len(END)
    hosts = [line for line in request.head.splitlines() if line.startswith(b"Host")]
    assert hosts == [b"Host: a.test"]
