import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
import pytest
import yaml
from click.testing import CliRunner

import plait
from plait import InputError
from plait.cli import main
from plait.risk import cartridges
from plait.studying import parse_study

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.yaml"))


def run(*words):
    return CliRunner().invoke(main, list(map(str, words)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, survey, plan):
    """A finished study in `out`, beside its YAML and data."""
    folder = tmp_path_factory.mktemp("study")
    survey.write_csv(folder / "table.csv")
    more = {"data": "table.csv", "variables": {"planted": {"label": "<script>lead"}}, "include": ["bmi > 15"]}
    (folder / "study.yaml").write_text(yaml.safe_dump(plan | more))
    done = run("study", folder / "study.yaml", "-o", folder / "out")
    assert done.exit_code == 0, done.output
    assert "0 in the whole cohort, 2 in cadres, 1 difference between" in done.output
    return folder


@pytest.fixture
def quick(plan):
    return plan | {"cadres": [1]}


def test_the_files(folder, survey):
    results = pl.read_csv(folder / "out/results.csv")
    assert results.columns[:7] == ["exposure", "subpopulation", "n", "estimate", "se", "p", "q"]
    assert results["subpopulation"].to_list() == ["all", "1", "2", "all"]
    cohort = survey.filter(pl.col("bmi") > 15)
    assert pl.read_csv(folder / "out/counts.csv")["n"][:2].to_list() == [len(survey), len(cohort)]
    ages = pl.read_csv(folder / "out/subpopulations.csv").filter(variable="age", subpopulation="all")
    assert ages["exposure"].to_list() == [None, "planted"]
    assert ages["mean"].to_list() == pytest.approx([np.average(cohort["age"], weights=cohort["weight"])] * 2)
    page = (folder / "out/report.html").read_text()
    assert "<script" not in page
    assert all(text in page for text in ("&lt;script&gt;lead", "higher age", "Volcano", "Forest", "random half"))


def test_cartridges_repeat_the_study_and_add_nothing_to_its_graph(folder, tmp_path):
    (graph := tmp_path / "graph.trig").write_bytes(before := (folder / "out/graph.trig").read_bytes())
    assert run("study", folder / "out/cartridges.trig", "-o", tmp_path).exit_code == 0
    assert (tmp_path / "results.csv").read_bytes() == (folder / "out/results.csv").read_bytes()
    assert graph.read_bytes() == before


def test_swapping_the_response_gives_a_new_study_and_results_accumulate(folder, survey, quick, tmp_path):
    other = quick | {"response": "high", "derive": {"high": "y > cut", "cut": "0.5"}}
    expected = plait.study(other | {"include": ["bmi > 15"]}, tmp_path / "other", data=survey).results
    (graph := tmp_path / "graph.trig").write_bytes((folder / "out/graph.trig").read_bytes())
    swaps = [tmp_path / f"other/cartridges/{kind}.trig" for kind in ("response", "parameters")]
    assert plait.study([folder / "out/cartridges.trig", *swaps], graph=graph).results.equals(expected)
    answer = plait.sparql(
        graph,
        """SELECT ?response ?p WHERE {
            ?results a hao:ResultsCartridge ; prov:wasGeneratedBy/prov:used ?input ;
                sio:hasAttribute [ a ncit:C17103 ; sio:hasValue "planted" ] ;
                sio:hasPart [ plait:subpopulation "all" ; plait:p ?p ] .
            ?input a hao:ResponseCartridge ; sio:hasAttribute [ a hao:TargetVariable ; sio:hasValue ?response ]
        } ORDER BY ?response""",
    )
    assert answer.rows() == [("high", expected["p"][0]), ("y", pl.read_csv(folder / "out/results.csv")["p"][0])]


def test_a_stored_model_assigns_new_subjects(folder, tmp_path):
    (tmp_path / "new.csv").write_text("id,age,bmi,sex\n007,30,25,F\n008,70,25,M\n")
    assert run("assign", folder / "out", tmp_path / "new.csv", "--keep", "id", "-o", tmp_path / "a.csv").exit_code == 0
    assert (tmp_path / "a.csv").read_text() == "id,planted_cadre\n007,1\n008,2\n"


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_examples_survive_their_cartridges_and_run(example, shared):
    plan = parse_study(example.read_text())
    assert parse_study(cartridges.document(cartridges.inputs(plan).values()), "study.trig") == plan
    table = plait.study(
        msgspec.structs.replace(plan, cadres=[1]), data=shared / "data/nhanes-ewas/table.parquet"
    ).results
    assert len(table) == 134
    assert table.filter(pl.col("p").is_null())["note"].unique().to_list() == ["no residual degrees of freedom"]


def test_odd_text_survives_cartridges():
    plan = parse_study(
        'response: "a\\"] {\\n\\\\ é\\u2028"\nexposures: [{columns: [NO, 007, 1e3], weight: }]\ngamma: 1e-7'
    )
    assert (plan.exposures[0].columns, plan.exposures[0].weight) == (["NO", "007", "1e3"], "")
    assert parse_study(cartridges.document(cartridges.inputs(plan).values()), "study.trig") == plan


def test_only_a_study_file_may_name_a_path(folder, survey, quick):
    with pytest.raises(InputError, match="has no data"):
        plait.study(parse_study(yaml.safe_dump(quick | {"data": str(folder / "table.csv")})))
    assert plait.study(quick | {"data": "absent.csv"}, data=survey.to_pandas()).results["n"][0] == len(survey)


def test_nothing_is_fetched(folder):
    asked = []

    class Listener(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Listener) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"<http://127.0.0.1:{server.server_port}/>"
        for query in (
            f"SELECT * FROM {url} WHERE {{ ?s ?p ?o }}",
            f"SELECT * FROM NAMED <{(folder / 'out/graph.trig').as_uri()}> WHERE {{ ?s ?p ?o }}",
            f"ASK {{ SERVICE {url} {{ ?s ?p ?o }} }}",
            f"SELECT (EXISTS {{ {{ SELECT * {{ SERVICE SILENT {url} {{ ?s ?p ?o }} }} }} }} AS ?x) {{}}",
            f"LOAD {url}",
        ):
            with pytest.raises(InputError, match=r"FROM or SERVICE|not valid SPARQL"):
                plait.sparql(folder / "out", query)
        links = f"@base {url} . <a> <http://www.w3.org/2002/07/owl#imports> {url} ."
        assert parse_study((folder / "out/cartridges.trig").read_text() + links, "study.trig").response == "y"
        assert plait.sparql(folder / "out", f"ASK {{ GRAPH {url} {{ ?s ?p ?o }} }}").item() is False
        server.shutdown()
    assert not asked


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("s.yaml", "response: y\nresponse: z", "line 2: response is given twice"),
        ("s.yaml", "response: y\nexposures: [{columns: [a], trasform: log}]", "unknown field `trasform`"),
        ("s.yaml", "a: &a [1]\nb: *a", "aliases"),
        ("s.yaml", "a: [", "line 1"),
        ("s.yaml", "", "YAML mapping"),
        pytest.param("s.yaml", "- " * 3000, "nested too deeply", id="deep"),
        ("s.trig", "\n<a> { <b> ", "not valid TriG"),
        ("s.trig", "<urn:a> { <urn:b> <urn:c> <urn:d> }", "no input cartridge"),
    ],
)
def test_bad_files(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    done = run("study", tmp_path / name, "-o", tmp_path / "out")
    assert done.exit_code == 2
    assert name in done.output
    assert message in done.output
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"response": "absent"}, "no column 'absent'"),
        ({"response": "sex", "controls": {}}, "sex does not hold numbers"),
        ({"response": "code", "derive": {"code": "ill + 1"}}, "Say who is a case"),
        ({"response": "a", "derive": {"a": "b", "b": "a"}}, "defined by itself"),
        ({"derive": {"age": "1"}}, "already have a column age"),
        ({"include": ["age > 200"]}, "No rows are left"),
        ({"include": ["age"]}, "not a condition"),
        ({"exposures": [{"columns": ["planted"], "transform": "log"}]}, "zero or negative"),
        ({"exposures": [{"columns": ["age"]}]}, "also the response or a control"),
        ({"design": {"weight": "planted"}}, "negative in row"),
        ({"design": {"psu": "p"}, "derive": {"p": "psu if age > 30 else None"}}, "p is missing"),
        ({"controls": {"categorical": ["age"]}}, "over 100 levels"),
        ({"variables": {"Age": {"missing": [99]}}}, "no column 'Age'"),
    ],
)
def test_bad_studies(survey, quick, change, message):
    with pytest.raises(InputError, match=message):
        plait.study(quick | change, data=survey)


@pytest.mark.parametrize(
    ("formula", "note"),
    [
        ("1", "does not vary"),
        ("2 * age + bmi", "does not vary"),
        ("None", "too few rows"),
        ("ill and age > 75", "separated"),
        ("ill + age / 1000 * inert ** 0.1", "separated"),
    ],
)
def test_a_model_that_cannot_be_tested_says_why(survey, quick, formula, note):
    change = {"response": "ill", "derive": {"x": formula}, "exposures": [{"columns": ["x"]}]}
    row = plait.study(quick | change, data=survey).results.row(0, named=True)
    assert note in row["note"]
    assert row["p"] is row["q"] is None


def test_a_separated_control_leaves_the_exposure_testable(survey, quick):
    change = {"response": "ill", "derive": {"rare": "ill and age > 78"}, "controls": {"categorical": ["rare"]}}
    found = plait.study(quick | change, data=survey).results
    without = plait.study(quick | change | {"include": ["not rare"]}, data=survey).results
    assert found["estimate"].sign().equals(without["estimate"].sign())
    np.testing.assert_allclose(found["estimate"] / found["se"], without["estimate"] / without["se"], 1e-5)


def test_without_a_design_it_is_least_squares_with_robust_errors(survey):
    table = survey.with_columns(pl.when(pl.col("age") > 70).then(999).otherwise("planted").alias("x"))
    plan = {"response": "y", "exposures": [{"columns": ["x"]}], "variables": {"x": {"missing": [999]}}, "cadres": [1]}
    x, y = survey.filter(pl.col("age") <= 70)["planted", "y"].to_numpy().T
    x = (x - x.mean()) / x.std()
    scores = x * (y - y.mean() - (slope := np.mean(x * y)) * x)
    rows = len(survey)  # the design keeps the rows that lack x
    expected = (len(x), slope, (scores @ scores * rows / (rows - 1)) ** 0.5 / len(x))
    assert plait.study(plan, data=table).results["n", "estimate", "se"].row(0) == pytest.approx(expected)


def test_a_table_as_typed_gives_the_clean_result_or_names_the_row(survey, quick):
    row, plan = pl.int_range(pl.len()), quick | {"response": "ill"}
    clean = survey.with_columns(pl.col("sex").replace({"F": "female", "M": "male"}))
    typed = clean.with_columns(
        sex=pl.when(row % 5 == 0).then(pl.col("sex").str.to_uppercase()).otherwise("sex"),
        ill=pl.col("ill").cast(pl.String).str.to_uppercase(),
    )
    assert plait.study(plan, data=typed.rename(str.upper)).results.equals(plait.study(plan, data=clean).results)
    with pytest.raises(InputError, match="inert has text among its numbers, first in row 4"):
        plait.study(plan, data=clean.with_columns(inert=pl.when(row == 3).then(pl.lit("<LOD")).otherwise("inert")))


def test_an_export_brings_its_design_labels_and_missing_codes(survey, quick, tmp_path):
    table = survey.with_columns(sex=pl.when(pl.col("bmi") > 35).then(9).otherwise(1 + (pl.col("sex") == "F")))
    table.rename({name: f"pooled_{name}" for name in quick["design"].values()}).write_parquet(tmp_path / "t.parquet")
    (tmp_path / "t.dictionary.csv").write_text("variable,label,levels\ny,Pressure,\nsex,Sex,1=Man|2=Woman|9=Refused\n")
    found = plait.study(quick | {"design": {}}, tmp_path, data=tmp_path / "t.parquet").results
    assert found.equals(plait.study(quick | {"include": ["sex < 9"]}, data=table).results)
    assert "cadres differ" not in (tmp_path / "report.html").read_text()
    assert all(words in (tmp_path / "report.html").read_text() for words in ("Risk factors for Pressure", "Woman"))


def test_undeclared_missing_codes_are_suspected(survey, quick):
    coded = survey.with_columns(bmi=pl.when(pl.col("age") > 79).then(999).otherwise("bmi"))
    assert plait.study(quick, data=coded).suspects == ["bmi"]
    assert plait.study(quick | {"variables": {"bmi": {"missing": [999]}}}, data=coded).suspects == []


def test_small_counts_are_left_blank(survey, quick):
    few = survey.with_columns(inert=pl.when(pl.int_range(pl.len()) < 7).then("inert"))
    result = plait.study(quick, data=few)
    assert result.results["n"].to_list() == [len(survey), None]
    assert result.counts.filter(exposure="inert")["n"].to_list() == [None, None]


def test_inputs_are_never_overwritten(folder):
    with pytest.raises(InputError, match="would be overwritten"):
        plait.study(folder / "out/cartridges.trig", folder / "out")
    with pytest.raises(InputError, match="not a graph"):
        plait.study(folder / "study.yaml", graph=folder / "table.csv")
