"""An exported table made again from its recipe, with no project."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from plait import formats
from plait.adapters.folder import FolderArtifacts, replacing
from plait.domain.progress import Progress, silent
from plait.stages.inputs import PathLike, link_inputs
from plait.stages.recipes import described, read_recipe, rows_for
from plait.stages.stacking import stack


def rebuild(
    recipe: PathLike,
    data: PathLike | Sequence[PathLike] | Mapping[str, Any],
    path: PathLike,
    codebooks: Any = (),
    progress: Progress = silent,
) -> int:
    """Write the recipe's table to `path` and return its number of rows. Only fixed-width data need `codebooks`."""
    target, steps = Path(path), read_recipe(Path(recipe))
    write = formats.table_writer(target)
    tables, books = link_inputs(data, codebooks, Path(recipe), target)
    with tempfile.TemporaryDirectory() as scratch, replacing(target) as (draft,):
        table = stack(steps, rows_for(steps, tables, books, FolderArtifacts(Path(scratch) / "rows"), progress))
        write(table, draft, described(steps, table.collect_schema().names()))
    return sum(source.exported_rows for source in steps.sources)
