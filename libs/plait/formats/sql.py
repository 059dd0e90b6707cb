"""A table's definition in standard SQL. Names and comments are users' text, and stay text."""

from collections.abc import Mapping

_TYPES = {"Int64": "BIGINT", "Float64": "DOUBLE PRECISION", "Date": "DATE", "Datetime": "TIMESTAMP"}


def create_table(table: str, types: Mapping[str, str], comments: Mapping[str, str]) -> str:
    """`types` has each column's Polars type by name."""
    lines = []
    for name, kind in types.items():
        comment = "".join(letter if letter.isprintable() else " " for letter in comments.get(name, ""))
        lines.append(f"    -- {comment}\n" * bool(comment) + f"    {_quoted(name)} {_TYPES.get(kind, 'TEXT')}")
    return f"CREATE TABLE {_quoted(table)} (\n" + ",\n".join(lines) + "\n);\n"


def _quoted(name: str) -> str:
    return '"' + name.replace("\0", "").replace('"', '""') + '"'
