"""What a project does, in a folder and on every kind of server."""

import inspect
import shutil

import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal

from plait import GraphSettings, InputError, Project
from plait.cli import main
from plait.wire import operations
from servers import ROOT_TOKEN, remote, verdict

WAYS = ["folder", "rest", "grpc", *(pytest.param(f"cluster {p}", marks=pytest.mark.cluster) for p in ("rest", "grpc"))]
AGE, AGE_LATER = "synthetic_1995:AGE", "synthetic_2005:AGEYRS"


@pytest.fixture(scope="module", params=WAYS)
def new_project(request, tmp_path_factory):
    if request.param == "folder":
        return lambda: Project(tmp_path_factory.mktemp("contract") / "project")
    host = request.getfixturevalue("cluster" if request.param.startswith("cluster") else "server")
    return lambda: remote(host.url if request.param.endswith("rest") else host.grpc_url)


@pytest.fixture(scope="module")
def linked(new_project, small_studies):
    """Tests must not change it."""
    (project := new_project()).link(*small_studies)
    return project


@pytest.fixture
def project(new_project, small_studies):
    (project := new_project()).link(*small_studies)
    return project


def configure(project, text, folder):
    (file := folder / "plait.yaml").write_text(text)
    if isinstance(project, Project):
        shutil.copy(file, project.path)
    else:
        project.configure(file)


def test_every_listing_is_the_folders(linked, undisturbed):
    arguments = {
        "search": ("blood pressure", 3),
        "grid": ("synthetic_1995",),
        "trace": (undisturbed.table().columns[2], 5),
    }
    assert linked.summary() == undisturbed.summary()
    for name in operations.LISTINGS:
        needed = [p for p in inspect.signature(getattr(undisturbed, name)).parameters.values() if p.default is p.empty]
        if name in arguments or not needed:
            given = arguments.get(name, ())
            assert_frame_equal(getattr(linked, name)(*given), getattr(undisturbed, name)(*given), abs_tol=1e-3)
    assert_frame_equal(linked.concepts(accepted=True), undisturbed.concepts(accepted=True))


def test_a_search_deeper_than_the_stored_one(linked, undisturbed):
    assert_frame_equal(linked.neighbours(top=60), undisturbed.neighbours(top=60), abs_tol=1e-3)


def test_an_export_writes_the_same_files(linked, undisturbed, tmp_path):
    options = {"sources": ["synthetic_1995", "synthetic_2015"], "reasons": True}
    done = linked.export(tmp_path / "a" / "é t.csv", **options)
    expected = undisturbed.export(tmp_path / "b" / "é t.csv", **options)
    ours, theirs = ({file.name: file.read_bytes() for file in (tmp_path / side).iterdir()} for side in "ab")
    assert ours == theirs
    assert (done.table, done.rows, done.summary) == (tmp_path / "a" / "é t.csv", 1000, expected.summary)


def test_a_report_is_written(linked, tmp_path):
    assert linked.report(tmp_path / "report.html").sources == 3
    assert "synthetic_2005" in (tmp_path / "report.html").read_text()


def test_decisions_change_the_table_and_outlast_a_removal(project, tmp_path):
    pl.DataFrame([verdict(AGE, AGE_LATER, "different")]).write_csv(sheet := tmp_path / "queue.csv")
    assert project.decide(sheet, "ada").decided == 1
    assert project.decide(sheet, "ada").decided == 0
    assert project.remove("synthetic_2015").sources == 2
    assert project.decisions().select("verdict", "reviewer").rows() == [("different", "ada")]
    ages = project.concepts().filter(pl.col("variable").is_in(["AGE", "AGEYRS"]))["column"]
    assert project.table().select(*ages).null_count().min_horizontal().item() >= 400
    configure(project, "identifiers: [SEX]\n", tmp_path)
    assert "sex" not in [name.lower() for name in project.table().columns]


def test_bad_input_is_refused_by_name_and_changes_nothing(linked, tmp_path):
    before = linked.summary()
    (cut := tmp_path / "cut.csv.gz").write_bytes(b"\x1f\x8b\x08\x00")
    half_right = pl.DataFrame([verdict(AGE, AGE_LATER, "different"), verdict(AGE, "nowhere:X", "same")])
    for call, message in [
        (lambda: linked.link(cut), r"cut\.csv\.gz: the gzip data is cut short"),
        (lambda: linked.link(tmp_path / "absent.csv"), "absent.csv: no such file"),
        (lambda: linked.link(graph=GraphSettings()), "belong to the method hgnn"),
        (lambda: linked.remove("nowhere"), "no source nowhere"),
        (lambda: linked.decide(half_right), "no source 'nowhere'"),
        (lambda: linked.export(tmp_path / "table.doc"), r"table\.doc: cannot write this format"),
        (lambda: linked.export(tmp_path / "table.csv", sources=["nowhere"]), "No source nowhere"),
        (lambda: linked.neighbours(0), "from 1 to"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    assert (linked.summary(), len(linked.decisions())) == (before, 0)
    assert list(tmp_path.iterdir()) == [cut]


def test_frames_tables_reports_and_codebooks_in_folders(new_project, tmp_path):
    for wave, label in (("wave1", "Body weight"), ("wave2", "Standing height")):
        (tmp_path / wave).mkdir()
        (tmp_path / wave / "codebook.csv").write_text(f"variable,label\nx,{label}\n")
    (tmp_path / "cases").mkdir()
    for number in range(3):
        (tmp_path / "cases" / f"{number}.xml").write_text(f"<case><age>{40 + number}</age></case>")
    ids = pl.DataFrame({"id": ["01", "02", "03"]})
    tables = {"exam": ids.with_columns(x=pl.Series([70, 80, 90])), "lab": ids.with_columns(y=pl.Series([1, 2, 3]))}
    data = {"wave1": tables, "wave2": tables["exam"], "cases": tmp_path / "cases"}
    project = new_project()
    summary = project.link(data, [tmp_path / wave / "codebook.csv" for wave in ("wave1", "wave2")])
    assert (summary.sources, summary.rows) == (3, 9)
    labels = project.concepts().filter(variable="x").sort("source")["label"]
    assert labels.to_list() == ["Body weight", "Standing height"]
    assert project.link() == summary


def test_the_command_line(linked, undisturbed, tmp_path):
    where = ["-p", str(linked.path)] + (["--server", linked.server] if hasattr(linked, "server") else [])
    run = CliRunner(env={"PLAIT_TOKEN": ROOT_TOKEN}).invoke
    assert run(main, ["export", "-o", str(tmp_path / "t.parquet"), *where]).exit_code == 0
    assert_frame_equal(pl.read_parquet(tmp_path / "t.parquet"), undisturbed.table())
    assert "AGEYRS" in run(main, ["show", "concepts", *where]).output
    refused = run(main, ["remove", "nowhere", *where])
    assert (refused.exit_code, refused.stderr.splitlines()[-1]) == (2, "Error: The project has no source nowhere.")
