"""Files, the command, the report and refusals."""

import msgspec
import polars as pl
import pytest
from click.testing import CliRunner

import plait
from plait.cli import main
from plait.domain.fusion import METHODS, FusionSummary

ROW = pl.int_range(pl.len())


def run(*words):
    return CliRunner().invoke(main, ["fuse", *map(str, words)])


@pytest.fixture
def saved(files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files[0].rename({"y": "<b>y"}).write_csv("a.csv")
    files[1].write_csv("b.csv")
    return tmp_path


def test_the_command_writes_both_directions_and_a_report(saved, files):
    done = run("a.csv", "b.csv", "--on", "age,sex", "--take", "z,smoker", "--give", "<b>y", "--draws", 3, "-o", "f.csv")
    assert done.exit_code == 0, done.output
    table = pl.read_csv("f.csv")
    assert table.columns[4:8] == ["z", "z_draw2", "z_draw3", "z_imputed"]
    assert table["age"].equals(files[0]["age"])
    assert table["z_imputed"].all()
    assert pl.read_csv("f.donor.csv")["<b>y_draw3"].is_in(files[0]["y"].implode()).all()
    page = (saved / "f.report.html").read_text()
    assert "<b>y" not in page
    assert all(words in page for words in ("&lt;b&gt;y and z", "ASRB", "Fréchet", "True against imputed z"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--on aeg --take z -o f.csv", "a.csv: has no column aeg. It has: age, sex"),
        ("--on age --take z -o b.csv", "b.csv is an input"),
        ("--on age --take z -o f.docx", "cannot write this format"),
        ("--on age --take z --max-uses 2", "max_uses has no effect on draws"),
        ("--on age --take z --method nearest --importance x", "takes numbers"),
    ],
)
def test_bad_input_ends_with_one_message_and_writes_nothing(saved, words, message):
    done = run("a.csv", "b.csv", *words.split())
    assert (done.exit_code, message in done.output) == (2, True), done.output
    assert sorted(path.name for path in saved.iterdir()) == ["a.csv", "b.csv"]


@pytest.mark.parametrize(
    ("change_a", "change_b", "settings", "message"),
    [
        ({}, {"sex": pl.lit("male")}, {"classes": "sex"}, r"Recipient row \d+ has no donor in its donation class"),
        ({"sex": pl.when(ROW != 6).then("sex")}, {}, {"classes": "sex"}, "column sex, row 7: is missing"),
        ({}, {"z": pl.when(ROW < 3).then("z")}, {}, "too few donors: the method needs at least 5"),
        ({}, {"z": pl.when(ROW < 2).then("z")}, {"method": "linear"}, "more donors than coefficients"),
        ({}, {"z": pl.when(ROW < 99).then("z")}, {"method": "constrained"}, "--max-uses"),
        ({}, {"z": pl.lit(None, pl.Float64)}, {}, "there is no donor"),
        ({}, {"z": pl.when(ROW != 4).then("z").otherwise(0)}, {"method": "gamma"}, "z, row 5: is zero or negative"),
        ({}, {}, {"method": "linear", "take": "smoker"}, "has no mean"),
        ({"age": pl.col("age") * 365}, {}, {}, "ranges do not meet"),
        ({"sex": pl.col("sex").str.head(1)}, {}, {"on": "sex"}, "share no category"),
        ({"sex": ROW % 2}, {}, {"on": "sex"}, "Int64 in one and String in the other"),
        ({"age": pl.col("age") / ROW}, {}, {}, "age, row 1: is infinite"),
        ({}, {"z": pl.when(ROW == 8).then(pl.lit("<5")).otherwise("z")}, {}, "z, row 9: is text among numbers"),
        ({}, {}, {"weight": "noise"}, "none negative"),
        ({"z": 1.0}, {}, {}, "has every value already"),
        ({"z_draw2": 1.0}, {}, {}, "z_draw2 is a name that the result needs"),
        ({}, {}, {"method": "rank", "on": ["age", "sex"]}, "exactly one numeric"),
    ],
)
def test_refusals_name_the_cause_and_no_value(files, change_a, change_b, settings, message):
    a, b = files[0].with_columns(**change_a), files[1].with_columns(**change_b)
    with pytest.raises(plait.InputError, match=message) as refusal:
        plait.fuse(a, b, **{"on": "age", "take": "z"} | settings)
    assert "male" not in str(refusal.value)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_fills_every_row_despite_missing_values(files, method):
    a, b = (each.with_columns(age=pl.when(ROW % 7 > 0).then("age").otherwise(float("nan"))) for each in files)
    fused = plait.fuse(
        a, b.with_columns(z=pl.when(ROW % 9 > 0).then("z")), on="age", classes="sex", take="z", method=method
    )
    assert fused.table.select(a.columns).equals(a)
    assert fused.table["z"].is_between(b["z"].min(), b["z"].max()).sum() == len(a)
    assert "86 recipients lack a matching value" in " ".join(fused.summary.notes)


def test_observed_values_stay_and_only_gaps_are_marked(files):
    a = files[0].with_columns(z=pl.when(ROW < 100).then(-1.0))
    table = plait.fuse(a, files[1], on="age", take="z", method="pmm", draws=2).table
    assert table["z_imputed"].to_list() == (table["z_draw2"] > 0).to_list() == [False] * 100 + [True] * 500


def test_missing_codes_enter_no_mean_and_stay_in_the_recipients_columns(tmp_path):
    (tmp_path / "a.csv").write_text("id,x\n007,1\n008,Refused\n009,3\n")
    (tmp_path / "b.csv").write_text("x,z\n1,10\n1,Don't know\n3,30\n")
    table = plait.fuse(tmp_path / "a.csv", tmp_path / "b.csv", on="x", take="z", method="hotdeck").table
    assert table.drop("z_imputed").rows() == [("007", "1", 10), ("008", "Refused", 20), ("009", "3", 30)]


@pytest.mark.parametrize("on", [["age", "sex"], []])
def test_letter_case_changes_nothing(files, on):
    a, b = files
    typed = a.with_columns(
        sex=pl.when(ROW % 3 == 0).then(pl.col("sex") + ".").otherwise(pl.col("sex").str.to_titlecase())
    )
    expected, found = (plait.fuse(own, b, on=on, take="z", method="hotdeck") for own in (a, typed.rename(str.upper)))
    assert found.table.columns[:2] == ["AGE", "SEX"]
    assert found.table["z"].equals(expected.table["z"])


def test_case_still_counts_in_short_codes_and_an_unmatched_category_is_noted():
    b = pl.DataFrame({"genotype": ["AA", "Aa"], "z": [1, 2]})
    fused = plait.fuse(pl.DataFrame({"genotype": ["Aa", "AA", "aa"]}), b, on="genotype", take="z", method="hotdeck")
    assert fused.table["z"].to_list() == [2, 1, 1.5]
    assert "a category of genotype that no donor has" in fused.summary.notes[0]


def test_a_codebook_declares_categories_and_missing_codes_and_without_one_they_are_suspected(files):
    a, b = (each.with_columns(sex=1 + (pl.col("sex") == "male")) for each in files)
    coded = b.with_columns(z=pl.when(ROW < 50).then(9999).otherwise("z"))
    codebook = pl.DataFrame({"variable": ["z", "SEX"], "levels": ["9999=Refused", "1=Female|2=Male"]})
    settings = {"on": ["age", "sex"], "take": "z", "method": "linear"}
    fused = plait.fuse(a, coded, codebook=codebook, **settings)
    assert fused.table["z"].to_list() == pytest.approx(plait.fuse(a, b[50:], **settings).table["z"].to_list())
    assert fused.options.categorical == ("sex",)
    assert "may hold" not in " ".join(fused.summary.notes)
    assert plait.fuse(a, coded, **settings).summary.notes[0].startswith("z may hold missing codes")


def test_identifiers_are_not_matched_on_and_classes_alone_suffice(files):
    a, b = (each.head(60).select("sex", "^[yz]$", id=pl.format("p{}", ROW), row=ROW) for each in files)
    assert plait.fuse(a, b, take="z").summary.on == ("sex",)
    assert plait.fuse(a, b, take="z", classes="sex").table["z"].is_in(b["z"].implode()).all()


def test_files_that_differ_are_flagged(files):
    fused = plait.fuse(files[0].filter(pl.col("age") > 40), files[1], on=["age", "sex"], take="z", method="nearest")
    assert dict(fused.agreement.select("variable", "differs").rows()) == {"age": True, "sex": False}


def test_recipients_unlike_any_donor_are_counted(files):
    a, b = files
    adults = b.with_columns(z=pl.when(pl.col("age") >= 40).then("z"))
    notes = [plait.fuse(a, donor, on="age", take="z", method="pmm").summary.notes for donor in (b, adults)]
    assert notes[0] == ()
    beyond = (~a["age"].is_between(*adults.drop_nulls()["age"].sort()[[0, -1]])).sum()
    assert f"{beyond} recipients lie outside the donors' range of age" in notes[1][1]


def test_numbers_that_may_be_codes_are_judged_as_categories(files):
    fused = plait.fuse(files[0], files[1].with_columns(job=ROW % 5 + 1), on="age", take="job", method="nearest")
    assert fused.table["job"].dtype == pl.Int64
    assert fused.validation.measures["wrong"].to_list() == pytest.approx([0.8] * 3, abs=0.1)
    assert fused.bounds.frechet["independent"].sum() == pytest.approx(1)


def test_rare_levels_stay_out_of_the_frechet_tables(files):
    b = files[1].with_columns(smoker=pl.when(ROW < 3).then(pl.lit("pipe")).otherwise("smoker"))
    frechet = plait.fuse(files[0], b, on="age", take="smoker", method="nearest").bounds.frechet
    assert set(frechet["level"]) == {"no", "other"}


def test_two_sources_of_a_project_are_matched_on_its_concepts(files, tmp_path):
    a, b = files
    codebook = pl.DataFrame(
        [(source, "sex", "Sex", levels) for source, levels in (("a", "1=Male|2=Female"), ("b", "1=Female|2=Male"))],
        ["source", "variable", "label", "levels"],
        orient="row",
    )
    data = {
        "a": a.select("y", pl.col("sex").replace_strict({"male": 1, "female": 2})),
        "b": b.select("z", pl.col("sex").replace_strict({"female": 1, "male": 2})),
    }
    (project := plait.Project(tmp_path / "p")).link(data, codebook)
    pair = {"source_a": "a", "variable_a": "sex", "source_b": "b", "variable_b": "sex", "verdict": "same"}
    project.decide(pl.DataFrame([pair]))
    fused = plait.fuse("a", "b", project=project, take="z", method="hotdeck")
    assert fused.summary.on == fused.options.categorical == ("sex",)
    means = dict(b.group_by("sex").agg(pl.col("z").mean()).rows())
    assert fused.table["z"].to_list() == pytest.approx([means[sex] for sex in a["sex"]])


def test_options_and_summary_travel_as_json_and_pandas_is_taken(files):
    options = plait.FusionOptions(take="z", on=["age"], method="nearest", importance=[2.0])
    sent = msgspec.json.decode(msgspec.json.encode(options), type=plait.FusionOptions)
    summary = plait.fuse(*(each.to_pandas() for each in files), sent).summary
    assert sent == options
    assert msgspec.json.decode(msgspec.json.encode(summary), type=FusionSummary) == plait.fuse(*files, options).summary
