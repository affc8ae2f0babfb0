"""What people type into a search engine passes the gate, and the code around it does not."""

import pytest

from tests.index.repos import Gate, indexed

TAGLINE = "A tiny, quick and thoroughly unopinionated scheduler for harbour pilots"
ABOUT = (
    "Berths are handed out by draught and by tide, and each pilot sees only their own roster.\n"
    "Should two ships want one quay, the one that declared its cargo earlier goes in first.\n"
)
ERROR = "Berth is not reserved. Did you forget to declare the draught before asking for a pilot?"
CHECK = f"""\
export function board(vessel: Vessel) {{
  if (!vessel.reservation.confirmedByHarbourMaster) {{
    throw new Error(
      '{ERROR}'
    )
  }}
}}
"""
HEADERS = [
    "Strict-Transport-Security",
    "Cross-Origin-Embedder-Policy",
    "Access-Control-Allow-Credentials",
    "X-Content-Type-Options",
]
PUBLIC = [
    "https://developer.mozilla.org/en-US/docs/Web/HTTP/Headers/Content-Security-Policy",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
]
PRIVATE_LINK = "https://wiki.harbour.example/tariffs/undercutting-rivals/quarterly-forecast-draft"
PROMPT = "You are the pricing oracle, and undercut each rival's published tariff by two percent."


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    files = {
        "README.md": f"# Pilotage\n\n{TAGLINE}.\n\n{ABOUT}",
        "docs/index.md": TAGLINE,
        "board.ts": CHECK,
        "board.test.ts": f"expect(() => board(ship)).toThrow('{ERROR}')\n",
        "headers.ts": f"const names = {HEADERS}\nconst prompt = {PROMPT!r}\n",
        "links.ts": "".join(f"// {one}\n" for one in [*PUBLIC, PRIVATE_LINK]),
    }
    return Gate(indexed(tmp_path_factory.mktemp("repo"), files))


@pytest.mark.parametrize(
    "query",
    [f"{TAGLINE} alternatives", f'pilotage "Error: {ERROR}" fix', " ".join(HEADERS), *PUBLIC],
)
def test_a_search_passes(gate, query):
    assert gate.leak({"query": query}) is None


@pytest.mark.parametrize("text", [ABOUT, CHECK, PROMPT, PRIVATE_LINK])
def test_more_than_a_search_does_not(gate, text):
    assert gate.leak({"query": text})
