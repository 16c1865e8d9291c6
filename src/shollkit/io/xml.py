"""XML from strangers: entities are refused, nothing is fetched, and nesting has a limit."""

from collections.abc import Callable, Iterable
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from shollkit.errors import InputError
from shollkit.limits import MAX_NESTING

__all__ = ["Element", "parse_xml", "scan_xml"]

Chunks = Iterable[bytes] | Iterable[str]


def scan_xml(
    chunks: Chunks,
    start: Callable[[str, dict[str, str], int], object],
    end: Callable[[str], object],
    text: Callable[[str], object] | None = None,
) -> None:
    """Call `start(tag, attributes, line)` and `end(tag)` for each element. Tags come without their prefix."""
    parser, depth = expat.ParserCreate(), 0

    def opening(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_NESTING:
            raise InputError(f"the XML is nested deeper than the limit of {MAX_NESTING:,}; export it again")
        start(tag.rpartition(":")[2], attributes, parser.CurrentLineNumber)

    def closing(tag: str) -> None:
        nonlocal depth
        depth -= 1
        end(tag.rpartition(":")[2])

    def entity(*_: object) -> None:
        raise InputError("the XML declares entities, which are not expanded; export it again without them")

    parser.StartElementHandler, parser.EndElementHandler, parser.EntityDeclHandler = opening, closing, entity
    parser.CharacterDataHandler = text
    parser.specified_attributes = True  # a DTD's default values could multiply a small file, as entities do
    try:
        for chunk in chunks:
            parser.Parse(chunk, False)
        parser.Parse(b"", True)
    except InputError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise InputError(f"the XML is damaged or cut short ({error}); copy or export it again") from error


def parse_xml(chunks: Chunks) -> Element:
    """A whole document as a tree, for metadata."""
    builder = TreeBuilder()
    scan_xml(chunks, lambda tag, attributes, _: builder.start(tag, attributes), builder.end, builder.data)
    return builder.close()
