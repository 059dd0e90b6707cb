"""A first guess at what each dropped file is, which the person can correct."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from plait import formats
from plait.stages.inputs import PAPERWORK
from plait.stages.review.snapshot import View

_CODEBOOK = re.compile(
    r"code[-_ ]?book|dictionar|^(variables|questions|stats)\.|data_dict|var_report"
    r"|(^|[^a-z])ddi([^a-z]|$)|\.(dct|do|sas|sps)$",
    re.I,
)
_XML = re.compile(r"\.xml(\.gz)?$", re.I)


def sorted_files(paths: Sequence[str]) -> list[View]:
    """The role of each path (data, report, codebook or none), and the table that it would be."""
    files = [PurePosixPath(path) for path in paths]
    reports = Counter(file.parent for file in files if _XML.search(file.name) and not _CODEBOOK.search(file.name))
    found = []
    for file in files:
        table = formats.table_name(Path(file.name))
        if file.name.startswith((".", "~$")) or PAPERWORK.fullmatch(file.name):
            role = "none"
        elif _CODEBOOK.search(file.name) and (table or file.suffix.lower() in (".dct", ".do", ".sas", ".sps")):
            role = "codebook"
        elif _XML.search(file.name) and reports[file.parent] > 1:
            role, table = "report", file.parent.name or "reports"
        else:
            role = "data" if table else "none"
        found.append({"role": role, "table": table or file.stem})
    return found
