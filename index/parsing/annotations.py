"""The types that matter in a type annotation, in any language."""

import re
from collections.abc import Iterator
from functools import lru_cache

from index.limits import MAX_PATH
from index.parsing.names import SEPARATOR
from index.parsing.symbols import COLLECTION

_QUALIFIERS = re.compile(
    r"^(?:[\s:*&?|\\]|'\w+ |(?:mut|dyn|impl|const|struct|readonly|typeof|extends|public) )+"
)
_ARRAY = re.compile(r"(?:\[[\w .+*]*\]|\.\.\.|map\[[^]]*\]|chan )(.+)|(.+)\[\]|\[(.+)\]", re.DOTALL)
_NAMED = re.compile(r"(\$?[^\W\d]\w*+(?:\.[^\W\d]\w*+)*+)(?:[\[<](.*)|[\s*&?]*$)", re.DOTALL)
_WRAPPERS = {
    "Annotated", "Arc", "Awaitable", "Box", "ClassVar", "Final", "NonNullable", "Option",
    "Optional", "Partial", "Promise", "Rc", "Readonly", "Required", "Result", "Task", "Type",
    "shared_ptr", "type", "unique_ptr",
}  # fmt: skip
_COLLECTIONS = {
    "Array", "ArrayList", "AsyncIterator", "Collection", "Deque", "Dict", "Dictionary", "HashMap",
    "IEnumerable", "Iterable", "Iterator", "List", "Map", "Mapping", "MutableMapping",
    "ReadonlyArray", "Record", "Sequence", "Set", "Vec", "deque", "dict", "list", "set", "vector",
}  # fmt: skip
_SAYS_NOTHING = {"Any", "None", "any", "auto", "null", "object", "undefined", "unknown", "var"}


@lru_cache(maxsize=1 << 14)
def types_in(text: bytes, may_be_quoted: bool = False) -> tuple[str, ...]:
    """`a.Store` and `[Row` for `Optional[a.Store] | list[Row]`. Python may quote its types."""
    annotation = text[:MAX_PATH].decode("utf-8", "replace")
    return tuple(_types(re.sub("[\"']", "", annotation) if may_be_quoted else annotation))


def _types(annotation: str) -> Iterator[str]:
    for alternative in _split(annotation, "|&"):
        alternative = _QUALIFIERS.sub("", alternative).rstrip()
        if array := _ARRAY.fullmatch(alternative):
            yield _collection_of(array[array.lastindex or 0])
        elif named := _NAMED.match(SEPARATOR.sub(".", alternative)):
            yield from _generic(named[1], _split(named[2], ",") if named[2] else [])


def _generic(path: str, arguments: list[str]) -> Iterator[str]:
    name = path.rpartition(".")[2]
    if arguments and name in _COLLECTIONS:
        yield path
        yield _collection_of(arguments[-1])
    elif arguments and (name in _WRAPPERS or name == "Union"):
        yield from _types("|".join(arguments if name == "Union" else arguments[:1]))
    elif name not in _SAYS_NOTHING:
        yield path


def _collection_of(element: str) -> str:
    types = list(_types(element))
    nested = (one for one in types if one.startswith(COLLECTION))
    return COLLECTION + next(nested, types[0] if types else "")


def _split(text: str, separators: str) -> list[str]:
    """At the separators outside brackets and quotes, up to a bracket that was never opened."""
    parts, depth = [""], 0
    for char in re.sub(r"""(["'`]).*?(?:\1|$)""", "0", re.sub(r"=>|(?<=[&<])'\w+,?", " ", text)):
        depth += (char in "<[({") - (char in ">])}")
        if depth < 0:
            break
        if depth == 0 and char in separators:
            parts.append("")
        else:
            parts[-1] += char
    return parts
