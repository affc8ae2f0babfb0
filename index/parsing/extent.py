"""Which lines a definition takes, with its decorators, its signature and its doc comment."""

import re

from tree_sitter import Node

from index.limits import MAX_DOC_COMMENTS

# Nodes that add `export`, `const`, a decorator or the like to the one definition inside them.
_WRAPPERS = {
    "ambient_declaration", "const_declaration", "decorated_definition", "export_statement",
    "expression_statement", "lexical_declaration", "template_declaration", "type_declaration",
    "var_declaration", "variable_declaration",
}  # fmt: skip
_ATTRIBUTES = ("attribute_item", "decorator")
_WORD = re.compile(rb"(?<![</\w])[A-Za-z]{2}|[\x80-\xff]")
_MAX_SIGNATURE = 12


def outermost(node: Node) -> Node:
    while (parent := node.parent) and parent.type in _WRAPPERS and not _is_in_a_group(node):
        node = parent
    return node


def _is_in_a_group(node: Node) -> bool:
    """Whether its parent is like Go's `const (...)`, which holds many definitions."""
    sibling = node.next_named_sibling or node.prev_named_sibling
    return sibling is not None and (sibling.type == node.type or sibling.type == "comment")


def locate(
    source: bytes, node: Node, name: Node, body: Node | None
) -> tuple[int, int, int, int, int]:
    """The fields of a Definition from `start` to `doc_line`."""
    start, comment = _leading(source, node)
    end = _last_line(node) + 1
    line = name.start_point[0] + 1
    before_body = body and body.prev_sibling
    while before_body and before_body.is_extra:
        before_body = before_body.prev_sibling
    signature_end = min(_last_line(before_body or name) + 1, line + _MAX_SIGNATURE)
    doc = (body and _docstring(body)) or comment
    return start, end, line, max(signature_end, line + 1), _first_words(doc) if doc else 0


def _leading(source: bytes, node: Node) -> tuple[int, list[Node]]:
    """The first line of the comments and attributes just above the node, and the comments."""
    start = node.start_point[0] + 1
    comments: list[Node] = []
    while (above := _previous(node)) and _last_line(above) >= start - 1:
        is_comment = above.type.endswith("comment")
        indent = source[above.start_byte - above.start_point[1] : above.start_byte]
        if len(comments) == MAX_DOC_COMMENTS:
            break
        if not (is_comment or above.type in _ATTRIBUTES) or indent.strip(b" \t\xef\xbb\xbf"):
            break
        if is_comment:
            comments.append(above)
        node, start = above, above.start_point[0] + 1
    return start, comments[::-1]


def _previous(node: Node) -> Node | None:
    # A comment above the first statement of a block lies outside the block.
    while not (previous := node.prev_sibling) and node.parent:
        node = node.parent
    return previous


def _docstring(body: Node) -> list[Node]:
    first = body.named_child(0) if body.type == "block" and body.named_child_count else None
    inner = first.child(0) if first and first.type == "expression_statement" else None
    return [inner] if inner and inner.type == "string" else []


def _first_words(nodes: list[Node]) -> int:
    for node in nodes:
        text = node.text or b""
        if word := _WORD.search(text):
            return node.start_point[0] + 1 + text.count(b"\n", 0, word.start())
    return 0


def _last_line(node: Node) -> int:
    row, column = node.end_point
    return row + (column > 0)
