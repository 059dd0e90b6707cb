import tempfile
from pathlib import Path

import polars as pl
import pytest

from plait.adapters.project_folder import ProjectFolder
from plait.domain.errors import InputError
from plait.domain.progress import silent
from plait.domain.settings import Settings
from plait.formats import columns, read_table, tables
from plait.stages import ingest
from plait.stages.inputs import link_inputs


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Read a path, or text saved under `name`; gives the stored rows and the variables by name."""
    folder = tmp_path_factory.mktemp("read")

    def run(content, name="data.csv"):
        path = content
        if isinstance(content, str | bytes):
            path = folder / name
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        variables = read_table(path, folder / "out.parquet")
        frame = pl.read_parquet((folder / "out.parquet").read_bytes())
        assert frame.columns == [variable.name for variable in variables]
        return frame, {variable.name: variable for variable in variables}

    return run


@pytest.fixture
def refusal(read):
    """The message with which a file is refused. Cells that hold SECRET must not show in it."""

    def run(content, name="data.csv"):
        with pytest.raises(InputError) as caught:
            read(content, name)
        assert "SECRET" not in str(caught.value)
        assert caught.value.__context__ is None or caught.value.__suppress_context__
        return str(caught.value)

    return run


@pytest.fixture
def small_batches(monkeypatch):
    """Send files of a few hundred rows down the streaming path."""
    monkeypatch.setattr(columns, "BATCH_CELLS", 100)
    monkeypatch.setattr(tables, "BATCH_CELLS", 100)


@pytest.fixture
def ingested(tmp_path):
    """What `plait link` reads from files, by source: its rows, if it has any, and its variables by name.

    A file is a path, or a name and its text. Data saved under a folder is given as that folder.
    """

    def saved(file):
        if isinstance(file, Path):
            return file
        (path := tmp_path / file[0]).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file[1].encode() if isinstance(file[1], str) else file[1])
        return path

    def run(data=(), codebooks=()):
        folder = ProjectFolder(Path(tempfile.mkdtemp(dir=tmp_path, prefix=".")) / "project", silent)
        paths = [path if path is file else tmp_path / Path(file[0]).parts[0] for file in data if (path := saved(file))]
        tables, books = link_inputs(list(dict.fromkeys(paths)), list(map(saved, codebooks)))
        with folder.opened(create=True):
            return {
                source.name: (
                    source.table and pl.read_parquet(folder.artifacts.path(source.table)),
                    {variable.name: variable for variable in ingest.variables_of([source], folder.artifacts)},
                )
                for source in ingest.ingest([], tables, books, Settings(), folder.artifacts)
            }

    return run
