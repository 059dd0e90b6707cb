"""XML from strangers: no entities, no deep nesting, and tags without their namespaces."""

import re
from pathlib import Path
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from plait.domain.errors import InputError

MAX_DEPTH = 100
MAX_DOCUMENT = 512 << 20  # a document is held in memory


def check_size(path: Path, where: str) -> None:
    if path.stat().st_size > MAX_DOCUMENT:
        raise InputError(f"{where}: is over {MAX_DOCUMENT >> 20} MB, which is the limit for XML and JSON. Split it.")


def parse_xml(path: Path, where: str, *, prefixes: bool = False) -> Element:
    """`prefixes` allows entities that stand for one short address, as ontologies declare them."""
    check_size(path, where)
    parser, tree, depth = expat.ParserCreate(), TreeBuilder(), 0

    def refuse(cause: str) -> NoReturn:
        raise InputError(f"{where}, line {parser.CurrentLineNumber}: {cause}.") from None

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > MAX_DEPTH:
            refuse(f"elements are nested over {MAX_DEPTH} deep, which is the limit")
        own = {
            key.rpartition(":")[2]: value for key, value in attributes.items() if not key.startswith(("xmlns", "xsi:"))
        }
        tree.start(tag.rpartition(":")[2], own)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        tree.end(tag.rpartition(":")[2])

    def entity(_name: str, _is_parameter: bool, value: str | None = None, *_: object) -> None:
        if not (prefixes and value and re.fullmatch(r"[\w:/#.~-]{1,200}", value)):
            refuse("uses an entity of its own, which Plait does not expand. Write the text out")

    parser.buffer_text = parser.specified_attributes = True
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, tree.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = entity
    try:
        parser.Parse(path.read_bytes(), True)
    except expat.ExpatError as error:
        refuse(f"is cut short or is not valid XML ({expat.ErrorString(error.code)})")
    except InputError:
        raise
    except (LookupError, ValueError):
        refuse("declares an encoding that Plait does not read. Save it as UTF-8")
    return tree.close()


def text_of(element: Element | None) -> str:
    return "" if element is None else " ".join(" ".join(element.itertext()).split())
