import shutil
import sqlite3
from datetime import date, timedelta

import httpx2
import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal

import plait
from notes import SECRET, approve_all, clinics, findings, groups, history, medicines, notes
from plait.adapters.embedding_cache import EmbeddingCache
from plait.adapters.encoder import Encoder
from plait.cli import main
from servers import remote

PLANTED = {
    frozenset({"east:Indication", "north:field_2", "west:History"}),
    frozenset({"east:Findings", "north:field_3", "west:Observation"}),
    frozenset({"east:Medications", "north:field_1"}),
}


@pytest.fixture
def copy(linked, project):
    shutil.copytree(linked.path, project.path)
    return project


def test_fields_join_by_content_but_wait_for_a_person(linked):
    assert groups(linked) == PLANTED
    assert linked.queue().filter(pl.col("probability") > 0.5)["evidence"].str.contains(r"content \+").all()
    assert linked.summary().stacked == 0


@pytest.mark.parametrize(("other", "joined"), [(history, 1), (findings, 0)])
def test_sources_with_one_text_field_each(project, other, joined):
    project.link({"a": notes(1, 12, field_1=history), "b": notes(2, 12, field_1=other)})
    assert (len(groups(project)), project.summary().stacked) == (joined, 0)


def test_ids_dates_and_urls_join_by_content_when_names_say_nothing(project):
    def source(seed, names):
        days = [timedelta(days=37 * row + seed) for row in range(30)]
        columns = [
            [f"S{seed}{row:03}" for row in range(30)],
            [f"scan_{seed}_{row:04}.png" for row in range(30)],
            [date(1951, 1, 1) + day for day in days],
            [date(2021, 1, 1) + day for day in days],
            [f"https://example.org/case/{seed}{row}" for row in range(30)],
        ]
        return pl.DataFrame({f"col{name}": cells for name, cells in zip(names, columns, strict=True)})

    project.link({"a": source(1, "12345"), "b": source(2, "21534")})
    assert groups(project) == {frozenset({f"a:col{x}", f"b:col{y}"}) for x, y in zip("12345", "21534", strict=True)}


def test_look_alikes_between_waves_keep_to_their_names(project):
    sections = dict.fromkeys(["mother_medicines", "father_medicines", "admission_drugs"], medicines)
    project.link({"wave1": notes(1, 15, **sections), "wave2": notes(2, 15, **sections)})
    assert groups(project) == {frozenset({f"wave1:{name}", f"wave2:{name}"}) for name in sections}
    assert project.summary().stacked == 6


def test_one_name_over_other_content_is_not_accepted(project):
    project.link({"a": notes(1, 12, Comments=history), "b": notes(2, 12, Comments=medicines)})
    assert (project.summary().stacked, project.summary().queued) == (0, 1)


def test_a_project_without_such_columns_has_no_content_evidence(project):
    frame = pl.DataFrame({"age": [30, 41, 41] * 20, "smoker": ["Never smoked", "Smokes every day"] * 30})
    project.link({"a": frame, "b": frame})
    assert "content" not in project.review().state.links.columns


def test_a_new_source_encodes_only_its_own_text_and_no_text_is_lost(copy, monkeypatch):
    approve_all(copy)
    before, encoded, uncached = copy.table().columns, [], Encoder.uncached
    monkeypatch.setattr(Encoder, "uncached", lambda self, texts: encoded.extend(texts) or uncached(self, texts))
    south = notes(4, 15, HPI=history, Complaint=history, Drugs=medicines)
    south[0, "HPI"], south[1, "HPI"], south[2, "HPI"], south[2, "Complaint"] = None, south[1, "Complaint"], None, None
    copy.link({"south": south})
    assert encoded and set(encoded) <= {cell for column in south for cell in column}
    assert frozenset({"east:Indication", "north:field_2", "west:History", "south:HPI", "south:Complaint"}) in groups(
        copy
    )

    approve_all(copy)
    table = copy.table()
    assert table.columns == before == ["source", "Indication", "Findings", "Medications"]
    both = [f"{first}\n\n{second}" for first, second in south["HPI", "Complaint"].rows()[3:]]
    assert table.filter(source="south")["Indication"].to_list() == [*south["Complaint"][:2], None, *both]
    assert table.filter(source="north")["Indication"].equals(clinics()["north"]["field_2"])


def test_schema(linked):
    found = {row["concept"]: row for row in linked.schema().iter_rows(named=True)}
    assert found["Findings"]["name"] == "findings"
    assert found["Findings"]["members"] == "east:Findings; north:field_3; west:Observation"
    assert {"no", "with", "enhancement"} <= set(found["Findings"]["top_terms"].split(", "))
    assert found["Medications"]["name"] == "medications"


def test_the_export_fits_the_ddl_whatever_its_names(project, tmp_path):
    odd = 'x"); DROP TABLE kept; --'
    project.link({"a\n); DROP TABLE kept; --": notes(1, 4, **{odd: history}).with_columns(n=1.5, day=date(2020, 1, 1))})
    command = ["show", "schema", "--accepted", "-p", str(project.path), "-o", str(file := tmp_path / "notes.sql")]
    assert CliRunner().invoke(main, command).exit_code == 0
    database = sqlite3.connect(":memory:")
    database.executescript("CREATE TABLE kept (x);" + file.read_text())
    columns = database.execute("SELECT name, type FROM pragma_table_info('notes')").fetchall()
    assert columns == list(zip(project.table().columns, ["TEXT", "TEXT", "DOUBLE PRECISION", "DATE"], strict=True))
    assert odd in project.table().columns
    assert database.execute("SELECT * FROM kept").fetchall() == []
    database.close()


@pytest.mark.parametrize(("patients", "shown"), [(10, False), (11, True)])
def test_a_top_term_needs_more_than_ten_patients(project, patients, shown):
    cells = [f"Seen {SECRET} today, visit {row}." for row in range(40)]
    project.link({"a": pl.DataFrame({"patient_id": [row % patients for row in range(40)], "note": cells})})
    assert (SECRET.lower() in project.schema().write_csv()) == shown


def test_a_server_gives_the_same_result_and_keeps_text_from_readers_and_the_cache(
    linked, server, monkeypatch, tmp_path, caplog
):
    cached, get = [], EmbeddingCache.get
    monkeypatch.setattr(EmbeddingCache, "get", lambda self, texts: cached.extend(texts) or get(self, texts))
    (hosted := remote(server.url)).link(clinics())
    plait.Project(tmp_path / "local").link({name: clinics()[name].head(4) for name in ("east", "west")})
    cells = {cell.lower() for rows in clinics().values() for column in rows for cell in column}
    assert cached and not any(cell in text.lower() for text in set(cached) for cell in cells)
    for listing in ("concepts", "queue", "schema", "table"):
        assert_frame_equal(getattr(hosted, listing)(), getattr(linked, listing)())

    token = hosted.api.issue_token("reviewer", ["review"])
    reader = remote(server.url, hosted.path.name, token)
    seen = [getattr(reader, name)().write_csv() for name in ("concepts", "queue", "rules", "checks", "schema")]
    for write, file in ((reader.report, tmp_path / "report.html"), (reader.ddl, tmp_path / "notes.sql")):
        write(file)
        seen.append(file.read_text())
    pair = {"source_a": "east", "variable_a": "Indication", "source_b": "west", "variable_b": "History"}
    with httpx2.Client(base_url=f"{server.url}/review/api/{hosted.path.name}", trust_env=False) as http:
        http.headers["authorization"] = f"Bearer {token}"
        seen += [http.post("/queue", json={}).text, http.get("/texts", params=pair).text, caplog.text]
        assert http.get("/samples", params=pair).status_code == 403
    assert '"pain"' in seen[-2]
    assert not any(secret in text.lower() for text in seen for secret in (SECRET.lower(), *cells))


def test_a_folder_of_reports_links_with_json_lines(shared, project, tmp_path):
    shutil.copytree(shared / "samples/text", tmp_path / "reports", ignore=shutil.ignore_patterns("symp.*"))
    other = pl.read_csv(shared / "bench/clinical_text/data/openi.csv.gz").tail(12)
    other.select(field_1="INDICATION", field_2="FINDINGS").write_ndjson(tmp_path / "cases.jsonl")
    project.link([tmp_path / "reports", tmp_path / "cases.jsonl"])
    assert any("cases:field_2" in group and "FINDINGS" in str(group) for group in groups(project))
