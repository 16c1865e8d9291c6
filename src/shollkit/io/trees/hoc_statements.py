"""The statements of a hoc file that give a shape: pt3dadd, pt3dclear and connect. Nothing is ever run."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from shollkit.errors import InputError
from shollkit.io.trees.nodes import Point, point_from, require_few_nodes
from shollkit.limits import MAX_NESTING, MAX_SECTIONS, require_at_most

_NOT_CODE = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"[^"\n]*"', re.DOTALL)
_SECTION = r"[A-Za-z_][\w.]*+ (?: [ \t]*+ \[ [^\[\]\n]{0,60} \] )?"
_STATEMENT = re.compile(
    rf"""(?P<add> pt3dadd \s*\( (?P<values> [^()]*+ ) (?P<closed> \) )? )
       | (?P<clear> pt3dclear\b )
       | (?P<connect> connect\b (?P<link> [^\n{{}}]*+ ) )
       | (?P<access> access [ \t]+ (?P<accessed> {_SECTION} ) )
       | (?P<loop> for [ \t]+ (?P<variable> \w++ ) \s*=\s* (?P<first> [^,\n]{{1,60}} ) , \s* (?P<last> [\w+-]++ ) )
       | (?P<constant> (?P<name> [A-Za-z_]\w*+ ) [ \t]*=[ \t]* (?P<value> \d{{1,9}} ) (?= [ \t]* (?: \n | }} | \Z ) ) )
       | (?P<section> {_SECTION} | \d[\w.]*+ ) | (?P<mark> [{{}}\n()] )""",
    re.VERBOSE | re.ASCII,
)
_LINK = re.compile(
    rf"\s* ({_SECTION}) \s* \( ([^()]*) \) \s*,\s* (?: ({_SECTION}) \s* \( ([^()]*) \) | ([\d.]+) ) \s*",
    re.VERBOSE | re.ASCII,
)
_NOT_SECTIONS = {"else", "forall", "proc", "func"}


@dataclass(frozen=True)
class Link:
    parent: str
    position: float  # along the parent, from 0 to 1
    own_end: float  # the end of the child that is attached, 0 or 1
    line: int


@dataclass(frozen=True)
class _Scope:
    """The section that a statement applies to, and the loop that repeats it."""

    section: str | None = None
    variable: str = ""
    values: range = range(1)


@dataclass
class Sections:
    """Each section's points, and where it hangs on its parent."""

    points: dict[str, list[Point]] = field(default_factory=lambda: defaultdict(list))
    links: dict[str, Link] = field(default_factory=dict)


class _Reader:
    def __init__(self) -> None:
        self.found = Sections()
        self.constants: dict[str, int] = {}
        self.accessed: str | None = None
        self.blocks = [_Scope()]
        self.scope = _Scope()  # a section or a loop in front of a statement holds until the line ends
        self.line = 1
        self.links = 0

    def read(self, statement: re.Match[str]) -> None:
        getattr(self, f"_{statement.lastgroup}")(statement)
        self.line += statement[0].count("\n")

    def _mark(self, statement: re.Match[str]) -> None:
        if statement[0] == "{":
            self.blocks.append(self.scope)
            require_at_most(len(self.blocks), MAX_NESTING, "nested braces", "export the morphology again")
        elif statement[0] == "}" and len(self.blocks) > 1:
            self.blocks.pop()
        self.scope = self.blocks[-1]

    def _section(self, statement: re.Match[str]) -> None:
        if statement[0] not in _NOT_SECTIONS:
            self.scope = _Scope(statement[0], self.scope.variable, self.scope.values)

    def _access(self, statement: re.Match[str]) -> None:
        self.accessed = statement["accessed"]

    def _constant(self, statement: re.Match[str]) -> None:
        self.constants[statement["name"]] = int(statement["value"])
        self.scope = self.blocks[-1]

    def _loop(self, statement: re.Match[str]) -> None:
        first, last = (self._sum(statement[bound]) for bound in ("first", "last"))
        values = range(0) if first is None or last is None or self.scope.variable else range(first, last + 1)
        self.scope = _Scope(self.scope.section, statement["variable"], values)

    def _clear(self, _: re.Match[str]) -> None:
        if not self.scope.variable and (self.scope.section or self.accessed):
            self.found.points.pop(self._name(self.scope.section or self.accessed), None)

    def _add(self, statement: re.Match[str]) -> None:
        values = statement["values"].split(",")[:4]  # Imaris adds a fifth
        if self.scope.variable or not statement["closed"] or re.search(r"[A-DF-Za-df-z$*/]", "".join(values)):
            raise self._needs_running()
        point = point_from(values, self.line, diameter=True)
        self.found.points[self._name(self.scope.section or self.accessed)].append(point)

    def _connect(self, statement: re.Match[str]) -> None:
        link = _LINK.fullmatch(statement["link"])
        if link is None or not self.scope.values:
            raise self._needs_running()
        child, own_end, parent = link[1], link[2], link[3] or self.scope.section or self.accessed
        end, position, _, _ = point_from([own_end, link[4] or link[5], 0, 0], self.line)
        self.links += len(self.scope.values)
        require_at_most(self.links, MAX_SECTIONS, "connect statements", "export the morphology as SWC")
        for value in self.scope.values:
            self.constants[self.scope.variable] = value
            self.found.links[self._name(child)] = Link(self._name(parent), position, end, self.line)

    def _name(self, section: str | None) -> str:
        """One spelling for a section, such as dend[3] for "dend [i+1]" and soma[0] for "soma"."""
        name, _, index = (section or "").rstrip("]").partition("[")
        number = self._sum(index or "0")
        if not name or number is None:
            raise self._needs_running()
        return f"{name.strip()}[{number}]"

    def _sum(self, expression: str) -> int | None:
        """The value of whole numbers and known names joined by + and -."""
        terms = re.findall(r"([-+]?)([^-+]+)", "".join(expression.split()))
        values = [int(term) if term.isdecimal() and len(term) < 10 else self.constants.get(term) for _, term in terms]
        if not terms or None in values:
            return None
        return sum(-(value or 0) if sign == "-" else value or 0 for (sign, _), value in zip(terms, values, strict=True))

    def _needs_running(self) -> InputError:
        return InputError(
            f"line {self.line}: this part of the shape is not written out in numbers, and hoc is never run; "
            "correct the line, or export the morphology from NEURON as SWC"
        )


def read_sections(text: str) -> Sections:
    require_few_nodes(text.count("pt3dadd"))
    reader = _Reader()
    code = _NOT_CODE.sub(lambda skipped: "\n" * skipped[0].count("\n"), text)
    for statement in _STATEMENT.finditer(code):
        reader.read(statement)
    if len(reader.blocks) > 1:
        raise InputError("a brace is never closed, so the file is cut short; copy it again")
    return reader.found
