"""Neurolucida ASC: nested brackets of points, among properties, markers, spines and outlines.

MorphIO (3.5) finds the same neurites, but refuses a file with two cells or with one soma outlined in several planes.
It also rounds positions to single precision, which moves a node that lies on a ring off it.
"""

import re
from pathlib import Path

from shollkit.arbor import NO_PARENT, SOMA, UNTYPED
from shollkit.errors import InputError
from shollkit.io.files import line_at, read_text
from shollkit.io.trees.nodes import NodeList, Nodes, kind_named, point_from, require_few_nodes
from shollkit.limits import MAX_NESTING

_TOKEN = re.compile(
    r"""(?P<point> \( \s*+ (?: [-+.\d] | nan\b | inf\b ) [^()"<>|]*+ \) )
      | (?P<open> [(<] ) | (?P<close> [)>] ) | (?P<comment> ;[^\n]* ) | (?P<word> "[^"]*+" | [^\s()<>|;"]+ | [|"] )""",
    re.VERBOSE | re.IGNORECASE,
)
_CLOSING = {"(": ")", "<": ">"}

# A word, a point as its line and text, or what a pair of brackets holds.
Item = str | tuple[int, str] | list["Item"]


def parse(path: Path) -> list[Nodes]:
    nodes = NodeList()
    untyped = 0
    for block in _blocks(read_text(path)):
        if not isinstance(block, list) or not block or _is_marker(block):
            continue
        properties = [item[0] for item in block if isinstance(item, list) and item and isinstance(item[0], str)]
        kinds = [kind for kind in map(kind_named, properties) if kind != UNTYPED]
        name = block[0] if isinstance(block[0], str) else ""
        if SOMA in kinds or (not kinds and kind_named(name) == SOMA):
            nodes.add_outline([_point(item) for item in block if isinstance(item, tuple)])
        elif kinds:
            _add_tree(nodes, block, kinds[0])
        elif not name and any(isinstance(item, list) and "|" in item for item in block):
            _add_tree(nodes, block, UNTYPED)  # only a neurite forks
        elif not name and not {"closed", "font"} & set(map(str.lower, properties)):
            untyped += sum(isinstance(item, tuple) for item in block) > 1
    found = nodes.finish(unit=1.0, stems_are_loose=True, y_up=True)
    if untyped:
        found.notes.append(f"{untyped} lines that are marked as neither axon nor dendrite were left out.")
    return [found]


def _blocks(text: str) -> list[Item]:
    """The file as nested lists. Spines, in angle brackets, are left out."""
    require_few_nodes(text.count("("))
    current: list[Item] = []
    enclosing: list[tuple[list[Item], re.Match[str]]] = []
    line, counted = 1, 0
    for token in _TOKEN.finditer(text):
        if token.lastgroup == "point":
            line, counted = line + text.count("\n", counted, token.start()), token.start()
            current.append((line, token[0]))
        elif token.lastgroup == "open":
            enclosing.append((current, token))
            current = []
            if len(enclosing) > MAX_NESTING:
                raise InputError(f"the brackets are nested deeper than the limit of {MAX_NESTING:,}; export it again")
        elif token.lastgroup == "close":
            if not enclosing or _CLOSING[enclosing[-1][1][0]] != token[0]:
                raise InputError(f"line {line_at(text, token.start())}: this '{token[0]}' closes nothing; correct it")
            inner, (current, _) = current, enclosing.pop()
            if token[0] == ")" and inner:
                current.append(inner)
        elif token.lastgroup == "word":
            current.append(token[0])
    if enclosing:
        line = line_at(text, enclosing[-1][1].start())
        raise InputError(f"line {line}: this bracket is never closed, so the file is cut short; copy it again")
    return current


def _is_marker(block: list[Item]) -> bool:
    """Markers and properties begin with a bare word, as in (Dot ...) or (Color Red)."""
    return isinstance(block[0], str) and not block[0].startswith('"') and block[0] != "|"


def _add_tree(nodes: NodeList, tree: list[Item], kind: int) -> None:
    """A list inside a branch holds its daughters, with | between them."""
    pending = [(tree, NO_PARENT)]
    while pending:
        branches, fork = pending.pop()
        last = fork
        for item in branches:
            if isinstance(item, tuple):
                last = nodes.add(_point(item), last, kind)
            elif item == "|":
                last = fork
            elif isinstance(item, list) and (not isinstance(item[0], str) or "|" in item):
                pending.append((item, last))


def _point(item: tuple[int, str]) -> tuple[float, float, float, float]:
    line, text = item
    values = re.sub(r";.*", "", text[1:-1]).replace(", ", " ").split()
    values = values[0].split(",") if len(values) == 1 else values
    size = values[3] if len(values) > 3 and not values[3].startswith("S") else "0"  # S1 names a tissue section
    return point_from([*values[:3], size], line, diameter=True)
