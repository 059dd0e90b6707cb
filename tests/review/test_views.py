import msgspec
import polars as pl
import pytest

from plait import Project
from plait.stages.review import candidates, concepts, files, overview, rules
from servers import verdict


def card(review, a, b):
    ends = {end: review.row(tuple(key.split(":"))) for end, key in (("a", a), ("b", b))}
    return candidates.card(review, dict.fromkeys(review.state.links.columns) | ends | {"probability": 0.5})


def test_only_words_that_differ_in_meaning_are_marked():
    runs = candidates.marked("Mother's systolic BP, first reading", "Systolic blood pressure of mothers")
    assert "".join(text for text, _ in runs) == "Mother's systolic BP, first reading"
    assert [text for text, differs in runs if differs] == ["first reading"]


def test_levels_line_up_by_meaning_and_amounts_share_a_unit(undisturbed):
    review = undisturbed.review()
    lines = card(review, "synthetic_1995:SEX", "synthetic_2005:SEX")["levels"]
    assert [(line["a"][0]["code"], line["b"][0]["code"]) for line in lines] == [("1", "2"), ("2", "1")]
    weights = card(review, "synthetic_1995:WT", "synthetic_2005:WEIGHT")
    assert weights["a"]["plot"]["percentiles"] == pytest.approx(weights["b"]["plot"]["percentiles"], rel=0.1)


def test_skipped_candidates_are_left_out_and_true_links_are_estimated(undisturbed):
    review = undisturbed.review()
    first, *rest = [each["id"] for each in candidates.queue(review, 100)["cards"]]
    found = candidates.queue(review, 100, [first])
    assert [each["id"] for each in found["cards"]] == rest
    assert found["links_left"] == round(undisturbed.queue()["probability"].sum())


def test_a_variable_without_rules_is_shown_as_such(unreviewed):
    unreviewed.decide(pl.DataFrame([verdict("synthetic_1995:DBP", "synthetic_2015:smoking", "same")]))
    found = overview.overview(unreviewed.review())
    assert sum(source["statuses"]["unruled"] for source in found["sources"]) == found["summary"].needing_rules > 0


def test_the_preview_of_bands_and_of_new_missing_values_is_what_the_export_gives(unreviewed):
    source, name = key = "synthetic_2005", "WEIGHT"

    def previewed(*cells):
        base = {"source": source, "variable": name, "harmonized_code": "", "harmonized_label": "", "missing_reason": ""}
        edits = [base | each for each in cells]
        plot = next(s["plot"] for s in rules.rules(unreviewed.review(), key, edits)["series"] if s["key"] == key)
        unreviewed.decide(pl.DataFrame(edits))
        column = unreviewed.concepts().filter(source=source, variable=name)["column"].item()
        return plot, unreviewed.table().filter(source=source)[column].drop_nulls()

    plot, values = previewed({"code": "[90,inf)", "missing_reason": "implausible"})
    assert (plot["valid"], plot["percentiles"][2]) == (round(len(values) / 5), pytest.approx(values.median()))
    plot, values = previewed(
        {"code": "[0,70)", "harmonized_code": "1", "harmonized_label": "Light"},
        {"code": "[70,90)", "harmonized_code": "2", "harmonized_label": "Heavy"},
    )
    assert plot["percents"] == [round(100 * (values == code).mean()) for code in (1, 2)]


def test_small_counts_rare_words_extremes_and_identifiers_stay_hidden(tmp_path):
    jobs = ["nurse"] * 50 + ["clerk"] * 30 + ["cook"] * 17 + ["astronaut"] * 3
    frame = pl.DataFrame({"job": jobs, "height": [*range(100, 199), 271], "town": ["Smallville", "Bigton"] * 50})
    (project := Project(tmp_path)).link({"a": frame, "b": frame})
    (tmp_path / "plait.yaml").write_text("identifiers: [town]")
    review = project.review()
    shown = {name: card(review, f"a:{name}", f"b:{name}") for name in frame.columns}
    shares = {each["code"]: each["percent"] for line in shown["job"]["levels"] for each in line["a"]}
    assert shares == {"nurse": 50, "clerk": 30, "cook": None}  # or subtraction would give the astronauts away
    preview = rules.rules(review, ("a", "job"))
    views = [shown, preview["legend"], preview["series"], concepts.grid(review), concepts.concept(review, ("a", "job"))]
    text = msgspec.json.encode([*views, rules.rules(review, ("a", "town")), rules.rules(review, ("a", "height"))])
    assert [secret for secret in (b"astronaut", b"Smallville", b"271.0") if secret in text] == []


def test_dropped_files_are_sorted():
    roles = {
        "a/DEMO.xpt.gz": "data",
        "bidding.csv": "data",
        "Study_DataDictionary_2020.csv": "codebook",
        "a/layout.dct": "codebook",
        "a/README.txt": "none",
        "a/form.pdf": "none",
        "cases/1.xml": "report",
        "cases/2.xml": "report",
    }
    assert [each["role"] for each in files.sorted_files(list(roles))] == list(roles.values())
