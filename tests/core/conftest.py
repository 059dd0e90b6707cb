import json
import shutil

import polars as pl
import pytest
from click.testing import CliRunner

import plait
from plait.cli import main
from plait.synthetic import write_studies


class Bench:
    """Small sources, written as a user would hand them over: frames and one codebook."""

    def __init__(self, folder):
        self.folder, self.project = folder, plait.Project(folder / "project")
        self._data, self._entries = {}, []

    def add(self, source, name, label, values, levels=None, unit=None, **more):
        self._data.setdefault(source, {})[name] = values
        levels = json.dumps({str(code): text for code, text in levels.items()}) if levels else None
        self._entries.append(
            {"source": source, "variable": name, "label": label, "levels": levels, "unit": unit} | more
        )
        return self

    def link(self, **options):
        data = {source: pl.DataFrame(columns, strict=False) for source, columns in self._data.items()}
        return self.project.link(data, pl.DataFrame(self._entries, infer_schema_length=None), **options)

    def settings(self, text):
        self.project.path.mkdir(exist_ok=True)
        (self.project.path / "plait.yaml").write_text(text)

    def verdict(self, verdict, a, b, reviewer=None):
        names = "source_a", "variable_a", "source_b", "variable_b", "verdict"
        sheet = dict(zip(names, (*a.split(":"), *b.split(":"), verdict), strict=True))
        return self.project.decide(pl.DataFrame([sheet]), reviewer)

    def rule(self, variable, code, reviewer=None, **cells):
        source, name = variable.split(":")
        row = {"source": source, "variable": name, "code": code, "harmonized_code": ""} | cells
        return self.project.decide(pl.DataFrame([row]), reviewer)

    def column(self, variable):
        source, name = variable.split(":")
        return self.project.concepts().filter(source=source, variable=name)["column"].item()

    def values(self, variable, **options):
        """The exported cells of the variable's own source."""
        return self.project.table(**options).filter(source=variable.split(":")[0])[self.column(variable)].to_list()

    def answers(self, variable):
        """The same, by their labels in the dictionary."""
        entry = pl.read_csv(self.project.export(self.folder / "out.parquet").dictionary)
        levels = json.loads(entry.filter(variable=self.column(variable))["levels"].item())
        return [None if value is None else levels[str(value)] for value in self.values(variable)]


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture(scope="session")
def studies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies")
    return folder, write_studies(folder)


@pytest.fixture(scope="session")
def _linked(studies, tmp_path_factory):
    project = plait.Project(tmp_path_factory.mktemp("linked") / "project")
    project.link(studies[0], studies[0] / "codebook.csv")
    return project.path


@pytest.fixture
def project(_linked, tmp_path):
    """The synthetic studies, linked and not yet reviewed."""
    return plait.Project(shutil.copytree(_linked, tmp_path / "project"))


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(*words, status=0):
        result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stderr if status else result.stdout

    return command
