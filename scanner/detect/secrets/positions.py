"""Credentials with no name, which only their place in a command, call or line gives away."""

import re
from collections.abc import Iterator

from scanner.detect.search import searchable
from scanner.detect.secrets.forms import Secret
from scanner.detect.secrets.samples import is_placeholder, looks_made_up

_WORD = r"""([^\s"'`\\;|&]{4,200})"""
_AMONG_OPTIONS = r"[^\n|;]{0,200}?(?<= )"
_ARGUMENT = r"""(?:"[^"\n]{0,200}+"|'[^'\n]{0,200}+'|[\w$.]{1,60}+), ?"""
_STRING = r"""["']([^\s"']{6,200}+)["'][,)]"""
_UUID = r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
_PGPASS = r"""[\w*-]{1,63}+:[\w*.@-]{1,63}+:([^\s"']{6,200}+)(?![^\r\n"'])"""


def _rows(marks: str, pattern: str) -> dict[str, str]:
    return dict.fromkeys(marks.split(","), pattern)


# Each fixed mark with what follows it, in which the one group is the credential.
_IN_COMMANDS = {
    "IDENTIFIED ": rf"(?:WITH \w+ )?BY '{_WORD}",
    "curl ": rf"""[^\n|;]{{0,300}}?(?<= )(?:-u|--user)[ =]?["']?[^\s:"']{{0,80}}:{_WORD}""",
    "mysql": rf"""\w* {_AMONG_OPTIONS}-p["']?{_WORD}""",
    "sshpass ": rf"""-p ?["']?{_WORD}""",
    **_rows("docker login ,az login ,mongosh ", rf"""{_AMONG_OPTIONS}-p ["']?{_WORD}"""),
    "redis-cli ": rf"""{_AMONG_OPTIONS}-a ["']?{_WORD}""",
    "sqlcmd ": rf"""{_AMONG_OPTIONS}-P ["']?{_WORD}""",
    "sqlplus ": rf"(?:-\w+ )*[\w$]{{1,30}}/{_WORD}",
    "smbclient ": rf"""{_AMONG_OPTIONS}-U ["']?[^\s%]{{1,80}}%{_WORD}""",
    **_rows("ldapsearch ,ldapadd ,ldapmodify ", rf"""{_AMONG_OPTIONS}-w ["']?{_WORD}"""),
    "ConvertTo-SecureString ": rf"""(?:-String )?["']{_WORD}""",
    "jdbc:oracle:": r"\w{1,8}:[\w$]{1,30}/([^\s@]{4,200}+)@",
    "temporary password is generated for ": r"\S{1,80}: (\S{6,200})",
}
# Other things stand in these places too, so the value must look the part.
_IN_CALLS_AND_LINES = {
    "echo ": (
        r"""(?:-n )?["']?(?:\w{1,32}:(?=[^\n|]{1,200}\| ?(?:sudo )?chpasswd))?([^\s"'|]{6,200}+)"""
        r"""["']? ?\| ?"""
        r"(?:sudo -S|(?:sudo )?chpasswd|[^\n|]{0,200} --(?:password-stdin|with-token))"
    ),
    **_rows("login(,authenticate(,WiFi.begin(", _ARGUMENT + _STRING),
    **_rows("asicAuth(,NetworkCredential(,PasswordCredentials(", _ARGUMENT + _STRING),
    **_rows("getConnection(,PDO(,mysqli(,mysqli_connect(,PlainAuth(", _ARGUMENT * 2 + _STRING),
    **_rows(":5432:,:5433:,:5439:,:6432:,:6543:,:*:", _PGPASS),
    # The secret that follows the id of an AWS key.
    **_rows("AKIA,ASIA", r"\w{16}[^\n]{0,40}?(?<=[\s,:])([A-Za-z0-9/+]{40})(?![\w/+=])"),
    '"random_password"': r"""(?:(?!"type")[^\0]){0,1500}?"result": ?"([^"\n]{6,200}+)\"""",
    **_rows("Unseal Key ,Recovery Key ", r"\d{1,2}: ([\w/+]{40,90}+=*)"),
    "VAULT_SECRET_ID": rf"""[=:] ?["']?{_UUID}""",
    "secret_id": rf""""?[: ]++"?{_UUID}(?=[^\0]{{0,40}}secret_id_(?:accessor|ttl))""",
    **_rows('"primaryKey","primaryMasterKey"', r""": ?"([\w/+]{42,90}+=++)\""""),
}


def find_by_position(text: str) -> Iterator[Secret]:
    """They may overlap, and are in no order."""
    whole = searchable(text)
    for rows, is_loose in ((_IN_COMMANDS, False), (_IN_CALLS_AND_LINES, True)):
        for mark in filter(whole.__contains__, rows):
            for match in re.finditer(re.escape(mark) + rows[mark], text):
                if not is_placeholder(match[1]) and (not is_loose or looks_made_up(match[1])):
                    yield Secret("password", *match.span(1))
