"""Credentials with no name, which only their place in a command, call or line gives away."""

import re
from collections.abc import Iterator

from scanner.detect.search import searchable
from scanner.detect.secrets.forms import QUOTE, Secret
from scanner.detect.secrets.samples import is_placeholder, looks_made_up

_SPACE = r"(?:\s|\\n){0,40}+"
_WORD = r"""([^\s"'`\\;|&]{4,200})"""
_NEXT = rf"(?:{QUOTE}, ?{QUOTE}| {QUOTE}?)"  # Between two words, of a line or of a list.
_OPTIONS = r"""(?=[ "\\])(?:[^\n|;`&]|(?<=\S)&(?!&)|(?<=\\)\n){0,300}?(?<=[ "'])"""
_VALUE = rf"(?:{_NEXT}|=?{QUOTE}?)"  # Between an option and its value.
_OPERAND = r"(?: [^\s|;]{1,200}+)"
_ARGUMENT = rf"""{_SPACE}(?:{QUOTE}[^"'\n]{{0,200}}+["']|\{{[^}}]{{0,200}}+\}}|[\w$.]++),"""
_STRING = rf"""{_SPACE}{QUOTE}([^\s"'\\]{{6,200}}+){QUOTE}{_SPACE}[,)]"""
_UUID = r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
_PGPASS = r"""(?![0-9a-f]{1,4}:)[\w*-]{1,63}+:[\w*.@-]{1,63}+:([^\s"']{6,200}+)(?![^\r\n"'])"""


def _rows(marks: str, pattern: str) -> dict[str, str]:
    return dict.fromkeys(marks.split(","), pattern)


# Each fixed mark with what follows it, in which the one group is the credential.
_IN_COMMANDS = {
    "IDENTIFIED ": rf"(?:WITH \w+ )?BY '{_WORD}",
    "curl": rf"""{_OPTIONS}(?:-u|--user){_VALUE}[^\s:"']{{0,80}}:{_WORD}""",
    **_rows("mysql,mariadb", rf"\w{{0,12}}+{_OPTIONS}-p{QUOTE}?(?!,|\d+:\d|thread){_WORD}"),
    "sshpass ": f"-p{_VALUE}{_WORD}",
    **_rows("docker login,az login,mongosh,mongodump,mongorestore", f"{_OPTIONS}-p{_NEXT}{_WORD}"),
    "redis-cli": f"{_OPTIONS}-a{_NEXT}{_WORD}",
    "sqlcmd": f"{_OPTIONS}-P{_NEXT}{_WORD}",
    "sqlplus ": rf"(?:-\w+ )*[\w$]{{1,30}}/{_WORD}",
    "smbclient": rf"{_OPTIONS}-U{_NEXT}[^\s%]{{1,80}}%{_WORD}",
    **_rows("ldapsearch,ldapadd,ldapmodify", f"{_OPTIONS}-w{_NEXT}{_WORD}"),
    "ConvertTo-SecureString ": f"(?:-String )?{QUOTE}{_WORD}",
    "jdbc:oracle:": r"\w{1,8}:[\w$]{1,30}/([^\s@]{4,200}+)@",
    "temporary password is generated for ": r"\S{1,80}: (\S{6,200})",
}
# Other things stand in these places too, so the value must look the part.
_IN_CALLS_AND_LINES = {
    "echo ": (
        rf"(?:-n )?{QUOTE}?(?:\w{{1,32}}:(?=[^\n|]{{1,200}}\| ?(?:sudo )?chpasswd))?"
        rf"""([^\s"'|\\]{{6,200}}+){QUOTE}? ?\| ?"""
        r"(?:sudo -S|(?:sudo )?chpasswd|[^\n|]{0,200} --(?:password-stdin|with-token))"
    ),
    **_rows("rabbitmqctl add_user,rabbitmqctl change_password", f"{_OPERAND}{_NEXT}{_WORD}"),
    "mc alias set": f"{_OPERAND * 3}{_NEXT}{_WORD}",
    " /user:": rf"\S{{1,80}}+ {_WORD}",
    **_rows("stats auth ,NEO4J_AUTH", rf"(?:[=:] ?{QUOTE}?)?\w{{1,40}}+[:/]{_WORD}"),
    "cat /run/secrets/": r"[\w.-]{1,80}+\r?\n(\S{6,200}+)",
    **_rows("login(,authenticate(,auth=(,auth(,WiFi.begin(", _ARGUMENT + _STRING),
    **_rows("Auth(,NetworkCredential(,PasswordCredentials(", _ARGUMENT + _STRING),
    "jwt.sign(": _ARGUMENT + _STRING,
    **_rows("wandb.login(key=,sonar.login=", rf"{QUOTE}?([0-9a-f]{{40}})"),
    **_rows("getConnection(,mysqli(,mysqli_connect(", _ARGUMENT * 2 + _STRING),
    **_rows("Sequelize(,PDO(,PlainAuth(", _ARGUMENT * 2 + _STRING),
    "assword": rf"{QUOTE}\]?{QUOTE}?(?:\)\.(?:fill|type|send_?[kK]eys)\(){_STRING}",
    **_rows(":5432:,:5433:,:5439:,:6432:,:6543:,localhost:*:,127.0.0.1:*:", _PGPASS),
    **_rows(
        "; sessionid=,SESSID=,SESSIONID=,connect.sid=,_session=",
        r"([^\W_][A-Za-z\d%.-]{19,400}+)(?!_)",
    ),
    # The secret that follows the id of an AWS key.
    **_rows("AKIA,ASIA", r"\w{16}[^\n]{0,40}?(?<=[\s,:])([A-Za-z0-9/+]{40})(?![\w/+=])"),
    '"random_password"': r"""(?:(?!"type")[^\0]){0,1500}?"result": ?"([^"\n]{6,200}+)\"""",
    **_rows("Unseal Key ,Recovery Key ", r"\d{1,2}: ([\w/+]{40,90}+=*)"),
    **_rows("VAULT_SECRET_ID,SecretID", rf"[=:] *+{QUOTE}?{_UUID}"),
    "secret_id": rf""""?[: ]++"?{_UUID}(?=[^\0]{{0,40}}secret_id_(?:accessor|ttl))""",
    **_rows('"primaryKey","primaryMasterKey"', r""": ?"([\w/+]{42,90}+=++)\""""),
    # What a server prints at its first start.
    **_rows("following password ,Password for the ", r"[^\n]{1,120}:\s{1,9}+(\S{12,200}+)"),
}


def find_by_position(text: str) -> Iterator[Secret]:
    """They may overlap, and are in no order."""
    whole = searchable(text)
    for rows, is_loose in ((_IN_COMMANDS, False), (_IN_CALLS_AND_LINES, True)):
        for mark in filter(whole.__contains__, rows):
            for match in re.finditer(re.escape(mark) + rows[mark], text):
                if not is_placeholder(match[1]) and (not is_loose or looks_made_up(match[1])):
                    yield Secret("password", *match.span(1))
