import shutil
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
from alembic import op
from polars.testing import assert_frame_equal

import plait
from plait.adapters import folder
from plait.adapters.record import Record, sqlite_engine


def test_a_newer_format_is_refused_untouched(project):
    with closing(sqlite3.connect(database := project.path / "plait.sqlite")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '99'")
    before = database.read_bytes(), sorted(project.path.rglob("*"))
    with pytest.raises(plait.InputError, match="Upgrade Plait"):
        project.concepts()
    assert (database.read_bytes(), sorted(project.path.rglob("*"))) == before


def test_an_interrupted_migration_leaves_nothing_half_done(tmp_path, monkeypatch):
    record, made, create = Record(sqlite_engine(tmp_path / "plait.sqlite"), migrating=True), [], op.create_table

    def interrupted(*given, **options):
        if len(made) == 2:
            raise KeyboardInterrupt
        made.append(create(*given, **options))

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(op, "create_table", interrupted)
        record.state()
    with closing(sqlite3.connect(tmp_path / "plait.sqlite")) as connection:
        assert not connection.execute("SELECT name FROM sqlite_master").fetchall()
    assert record.state().sources == []


def test_replaying_the_verdicts_gives_the_same_table(project, tmp_path):
    other, unreviewed = plait.Project(shutil.copytree(project.path, tmp_path / "other")), project.table()
    asked = project.queue().head(3)
    for verdict in ("different", "undo", "same"):
        project.decide(asked.with_columns(verdict=pl.lit(verdict)))
    for decision in project.decisions().iter_slices(1):
        other.decide(decision)
    assert_frame_equal(other.table(), project.table())
    assert other.table().width < unreviewed.width


def test_a_copy_of_the_folder_is_a_whole_backup(project, tmp_path):
    project.decide(project.queue().head(1).with_columns(verdict=pl.lit("same")))
    table, backup = project.table(), shutil.copytree(project.path, tmp_path / "elsewhere")
    shutil.rmtree(project.path)
    assert_frame_equal(plait.Project(backup).table(), table)


def test_commands_at_once_lose_no_decision(project):
    pairs = project.neighbours(1).sort("score").head(6).with_columns(verdict=pl.lit("different"))
    with ThreadPoolExecutor(6) as pool:
        decided = list(pool.map(lambda pair: plait.Project(project.path).decide(pair).decided, pairs.iter_slices(1)))
    assert len(project.decisions()) == sum(decided) >= 3


@pytest.mark.parametrize("fault", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_fault_at_any_write_of_a_link_leaves_the_project_as_it_was(project, monkeypatch, fault):
    wave, before, publish = {"later": pl.DataFrame({"AGE": [30, 40]})}, project.table(), folder._publish
    files = sorted(project.path.rglob("*"))
    for failing in range(20):
        writes = iter(range(20))

        def faulty(draft, target, failing=failing, writes=writes):
            if next(writes) == failing:
                raise fault
            publish(draft, target)

        monkeypatch.setattr(folder, "_publish", faulty)
        try:
            project.link(wave)
            break
        except (plait.PlaitError, KeyboardInterrupt):
            assert sorted(project.path.rglob("*")) == files
            assert_frame_equal(plait.Project(project.path).table(), before)
    assert failing >= 4 and len(project.table()) == len(before) + 2


def test_ctrl_c_ends_a_link_without_a_traceback_or_a_change(project, studies):
    before = {path: path.read_bytes() for path in project.path.rglob("*") if path.is_file()}
    shutil.copy(next(studies[0].glob("synthetic*")), later := project.path.parent / "later.csv")
    command = [sys.executable, "-m", "plait", "link", later, "-p", project.path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as link:
        assert any("Profiling" in line for line in link.stderr)
        link.send_signal(signal.SIGINT)
        assert "Traceback" not in link.stderr.read()
    assert link.returncode == 1
    assert {path: path.read_bytes() for path in project.path.rglob("*") if path.is_file()} == before


def test_a_kill_between_the_last_write_and_its_commit_loses_nothing(project):
    before, files = project.table(), sorted(project.path.glob("*/*"))
    script = """
import os, sys, plait, plait.adapters.record as record
row = record.Record._row
record.Record._row = lambda self, value, **keys: row(self, value, **keys) if keys else os.kill(os.getpid(), 9)
plait.Project(sys.argv[1]).remove("synthetic_1995", "synthetic_2005")
"""
    assert subprocess.run([sys.executable, "-c", script, project.path], check=False).returncode == -signal.SIGKILL
    assert_frame_equal(plait.Project(project.path).table(), before)
    assert sorted(project.path.glob("*/*")) == files


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("identifers: [ID]", "identifers"),
        ("keys: a\nkeys: b", "line 2: keys is given twice"),
        ("[" * 5000, "nested too deeply"),
    ],
)
def test_a_fault_in_the_settings_is_named(project, text, cause):
    (project.path / "plait.yaml").write_text(text)
    with pytest.raises(plait.InputError, match=cause):
        project.table()


@pytest.mark.parametrize("stored", sorted(Path(__file__).parent.glob("format-*")), ids=lambda path: path.name)
def test_what_each_format_stored_still_gives_its_table(stored, tmp_path):
    project = plait.Project(shutil.copytree(stored / "project", tmp_path / "project"))
    expected = (stored / "table.csv").read_text()
    assert project.export(tmp_path / "table.csv").table.read_text() == expected
    assert project.decisions()["comment"].to_list()[-2] == "Asthma, then diabetes" and not project.summary().lapsed
    plait.rebuild(stored / "table.recipe.json", stored / "studies", tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_text() == expected
