"""Turns the text of names, types and modules into one spelling for all languages.

Only identifiers come out, so that no literal reaches the index.
"""

import re
from functools import lru_cache

from tree_sitter import Node

from index.limits import MAX_PATH
from index.parsing.symbols import CALL, UNKNOWN, USE

_SEPARATOR = re.compile(r"\s*(?:[?!&]?\.|\??->|::|\\)\s*")
_NAME = r"(?:[$@#~]|[^\W\d])[\w$]*+[?!]?"
_PATH = re.compile(rf"{_NAME}(?:\.{_NAME})*+")
_NEW = re.compile(r"^\(?(?:new|await) ")
_PLAIN_ARGUMENTS = re.compile(r"\([\w\s,.=*&$]*\)\)?|\.?<[\w\s,.]*>")
_TYPE_PATH = re.compile(r"(?<![\w'])\$?[^\W\d]\w*+(?:\.[^\W\d]\w*+)*+")
_TYPE_WRAPPER = re.compile(
    r"(?:\w+\.)*(?:Optional|Option|Result|Box|Rc|Arc|Promise|Task|unique_ptr|shared_ptr|type)"
    r"|mut|dyn|impl|const|struct|var|auto"
)
_FORWARD_REFERENCE = re.compile(r"""(["'])[\w.]+(?:\[.*\]| \| None)?\1""")
_LAST_MEMBER = re.compile(rf"\.{_NAME}$")


@lru_cache(maxsize=1 << 16)
def dotted(text: bytes) -> str:
    """`a::b->c()` as `a.b.c`, and nothing for what is not a path of names."""
    path = text.decode("utf-8", "replace")
    if path.replace(".", "_").isidentifier():
        return path
    path = _PLAIN_ARGUMENTS.sub("", _SEPARATOR.sub(".", _NEW.sub("", path))).lstrip(".")
    return path if _PATH.fullmatch(path) else ""


@lru_cache(maxsize=1 << 16)
def reference(text: bytes, is_call: bool) -> str:
    """As `Definition.references` holds it, or nothing if it has no name."""
    path = dotted(text) if len(text) < MAX_PATH else ""
    if not path and (member := _LAST_MEMBER.search(text.decode("utf-8", "replace"))):
        path = UNKNOWN + member[0]
    return path and (CALL if is_call else USE) + path


@lru_cache(maxsize=1 << 14)
def type_path(text: bytes) -> str:
    """The type that matters in an annotation: `pkg.Store` in `Optional[pkg.Store]`."""
    annotation = text[:MAX_PATH].decode("utf-8", "replace")
    if _FORWARD_REFERENCE.fullmatch(annotation):
        annotation = annotation[1:-1]
    elif '"' in annotation or "`" in annotation or re.search(r"(?<![&<])'", annotation):
        return ""
    paths: list[str] = _TYPE_PATH.findall(_SEPARATOR.sub(".", annotation))
    return next((path for path in paths if not _TYPE_WRAPPER.fullmatch(path)), "")


def module_name(text: bytes) -> str:
    """A module as a path, relative if it starts with a dot: `..a.b` becomes `../a/b`."""
    module = text.decode("utf-8", "replace")
    if module[:1] in ('"', "'", "<", "`"):
        return "" if "://" in module else module[1:-1]
    name = module.lstrip(".")
    dots = len(module) - len(name)
    ups = ["."] * (dots > 0) + [".."] * (dots - 1)
    return "/".join(ups + re.findall(r"\w+", name))


def declared_name(declarator: Node) -> tuple[Node, str]:
    """The name inside a C or C++ declarator, and the class that qualifies it."""
    node, qualifier = declarator, ""
    while node.named_child_count and node.type not in ("destructor_name", "operator_name"):
        if scope := node.child_by_field_name("scope"):
            qualifier = type_path(scope.text or b"")
        inner = node.child_by_field_name("declarator") or node.child_by_field_name("name")
        node = inner or node.named_children[-1]
    return node, qualifier
