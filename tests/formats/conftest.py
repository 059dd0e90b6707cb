import polars as pl
import pytest

from plait.domain.errors import InputError
from plait.formats import columns, read_table, tables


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
