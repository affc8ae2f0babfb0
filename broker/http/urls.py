"""Reading and comparing URLs."""

from yarl import URL


def parse_url(text: str) -> URL | None:
    """None unless it is a whole http or https address."""
    try:
        url = URL(text.strip())
        valid = url.scheme in ("http", "https") and url.port and (url.raw_host or "").encode("idna")
    except ValueError:
        return None
    return url if valid else None


def same_origin(one: URL, other: URL) -> bool:
    return (one.scheme, one.host, one.port) == (other.scheme, other.host, other.port)
