import random

import polars as pl
import pytest

from plait.domain.errors import InputError
from plait.formats.exchange.model import Recode, Untranslatable
from plait.formats.exchange.r_syntax import quoted, read_algorithm

DETAILS = ["variable", "typeEnd", "databaseStart", "variableStart", "recStart", "recEnd", "catLabel"]
ELEMENTS = [
    "dataschema_variable",
    "input_dataset",
    "input_variables",
    "Mlstr_harmo::rule_category",
    "Mlstr_harmo::algorithm",
]


def details(*rows):
    return pl.DataFrame(rows, DETAILS, orient="row")


def elements(*rows):
    return pl.DataFrame(rows, ELEMENTS, orient="row")


def values(project, column, source, rows=4):
    return project.table(reasons=True).filter(source=source)[column].head(rows).to_list()


SMOKER = [
    ("smoker", "cat", "north_p, west_p", "west_p::Q1, [SMK]", "[1,2]", "1", "Smoker"),
    ("smoker", "cat", "north_p, west_p", "west_p::Q1, [SMK]", "3", "0", "Non-smoker"),
    ("smoker", "cat", "north_p, west_p", "west_p::Q1, [SMK]", "else", "NA::b", "missing"),
    ("smoker", "cat", "south_p", "south_p::tobacco", "1", "1", "Smokes"),
    ("smoker", "cat", "south_p", "south_p::tobacco", "2", "0", "Does not smoke"),
]


def test_variable_details_give_a_named_and_labelled_column(project):
    found = project.decide(
        details(
            *SMOKER,
            ("daily", "cat", "north_p", "[smk]", "1", "1", "Daily"),
            ("bmi", "cont", "north_p", "DerivedVar::[wt, ht]", "N/A", "Func::bmi_fun", "N/A"),
        )
    )
    assert values(project, "smoker", "north") == [1, 1, 0, None]
    assert values(project, "smoker", "south", 3) == [1, 0, None]
    assert values(project, "smoker_missing", "north")[3] == "not applicable"  # finer than the file's `else`
    labels = project.rules(accepted=True).filter(concept="smoker")["harmonized_label"]
    assert set(labels) == {"Smoker", "Non-smoker", ""}
    assert found.notes == (
        "line 8, bmi (north_p): not imported, because it is derived by R code; write it under `derived` in plait.yaml.",
        "other sources (west_p): not in the project.",
        "line 7, daily (north_p): not imported, because smoker has its variable, which can join one concept.",
    )


def test_else_does_not_swallow_a_code_that_comes_later(project):
    project.decide(details(*SMOKER))
    project.link({"north": pl.DataFrame({"smk": [1, 2, 3, 4]})})
    assert project.rules().filter(variable="smk", code="4")["status"].to_list() == ["open"]
    assert project.table().filter(source="north").drop("source").row(3).count(4) == 1


def test_a_later_row_overwrites_an_earlier_one_and_categories_become_amounts(project):
    project.decide(
        details(
            ("years", "cont", "north", "[age]", "[0,1000]", "copy", "N/A"),
            ("years", "cont", "north", "[age]", "(64,90]", "65", "N/A"),
            *(("years", "cont", "south", "[band]", code, middle, "N/A") for code, middle in ["12", "24", "37"]),
        ).with_columns(pl.col("recEnd").replace({"2": "23.5", "4": "47", "7": "65"}))
    )
    assert values(project, "years", "north", 10) == [18, 29.5, 30, 44, 45, 64, 65, 65, None, None]
    assert values(project, "years", "south", 3) == [23.5, 47, 65]


def test_a_changed_file_replaces_the_earlier_ranges(project):
    for cut, expected in ((30, [0, 0, 1, 1]), (40, [0, 0, 0, 1])):
        project.decide(elements(("old", "north", "age", "case_when", f"case_when(age < {cut} ~ 0; age >= {cut} ~ 1)")))
        assert values(project, "old", "north", 9) == [*expected, 1, 1, 1, 1, None]


def test_processing_elements(project):
    found = project.decide(
        elements(
            ("id", "north", "pid", "id_creation", "pid"),
            ("female", "north", "sex", "recode", "recode(1 = 0;\n 2 = 1; ELSE = NA)"),
            ("female", "south", "gender", "operation", "1 - gender"),
            ("weight", "north", "wt", "direct_mapping", "direct_mapping"),
            ("weight", "south", "pounds", "operation", "pounds / 2"),
            ("smoker", "north", "smk", "case_when", "case_when(smk %in% c(1, 2) ~ 1L; ELSE ~ 0L)"),
            ("smoker", "south", "__BLANK__", "impossible", "impossible"),
            ("bmi", "north", "wt; age", "operation", "wt / age"),
            ("code", "north", "icd", "other", "system('touch ran')"),
        )
    )
    assert values(project, "female", "north", 3) == [0, 1, None]
    assert values(project, "female", "south", 2) == [1, 0]
    assert values(project, "weight", "south", 1) == [70.25]
    assert values(project, "smoker", "north") == [1, 1, 0, None]
    assert [note.partition(":")[0] for note in found.notes] == [
        "line 9, bmi (north)",
        "line 10, code (north)",
        "line 7, smoker (north)",
    ]
    assert "has system() where" in found.notes[1]


def test_copying_does_not_stack_two_meanings_or_two_units(project):
    pairs = ("s", "north", "sex"), ("s", "south", "gender"), ("w", "north", "wt"), ("w", "south", "pounds")
    found = project.decide(elements(*((*pair, "direct_mapping", "direct_mapping") for pair in pairs[2:])))
    assert "copies lb into a variable in kg" in found.notes[0]
    assert values(project, "w", "south", 1) == [None]
    pairs = ("s", "north", "smk"), ("s", "south", "band")
    found = project.decide(elements(*((*pair, "direct_mapping", "direct_mapping") for pair in pairs)))
    assert "not stacked" in found.notes[0]
    assert values(project, "s", "south", 1) == [None]


def test_what_plait_had_stacked_is_parted_if_the_file_codes_it_otherwise(link, tmp_path):
    book = [(source, "smk", "Smoking status", "1=Daily; 2=Occasionally; 3=Never", "") for source in "abc"]
    project = link(tmp_path / "project", {source: {"smk": [1, 2, 3] * 4} for source in "abc"}, book)
    assert project.table().columns == ["source", "smk"]
    rows = (("ever", source, "smk", "recode", "recode(c(1,2)=1; 3=0)") for source in "ab")
    assert project.decide(elements(*rows)).notes == (
        "ever (c smk): no longer stacked, as the file does not recode it.",
    )
    assert [values(project, "ever", source, 3) for source in "abc"] == [[1, 1, 0], [1, 1, 0], [None] * 3]


def test_a_file_for_other_sources_is_refused(project):
    with pytest.raises(InputError, match=r"nothing in it can be imported.*east.*not in the project"):
        project.decide(elements(("s", "east", "sex", "direct_mapping", "direct_mapping")))
    assert project.decisions().is_empty()


def parsed(algorithm):
    read_algorithm(algorithm, recode := Recode(1, "target", "source", "x"))
    return recode


# As car::recode and dplyr::case_when answer for x <- c(1, 2, 2.5, 9, NA). * is the value itself.
ANSWERS = {
    "recode(1:3 = 0; 9 = NA)": ["0", "0", "0", "", "*"],
    "recode(c(1,2,3) = 0; ELSE = 5)": ["0", "0", "5", "5", "5"],
    "recode(lo:2 = 'low'; 2:hi = 'high'; NA = 'none')": ["low", "low", "high", "high", "none"],
    "case_when(x %in% 1:3 ~ 1; !(x > 5) ~ 2; is.na(x) ~ 3)": ["1", "1", "2", "", "3"],
    "case_when(x != 1 & x < 3 | 9 == 9 * x ~ 1)": None,
    "case_when(x != 1 & 3 > x | x == 9 ~ -1, TRUE ~ 0)": ["0", "-1", "-1", "-1", "0"],
    "case_when(between(`x`, 2, 2.5) ~ x; .default = NA_real_)": ["", "*", "*", "", ""],
}


@pytest.mark.parametrize("algorithm", ANSWERS)
def test_algorithms_mean_what_they_mean_in_r(algorithm):
    if ANSWERS[algorithm] is None:
        with pytest.raises(Untranslatable):
            parsed(algorithm)
    else:
        cells = "1", "2", "2.5", "9", None
        assert [parsed(algorithm).outcome(cell).harmonized_code for cell in cells] == ANSWERS[algorithm]


def test_arithmetic_becomes_a_factor_and_an_offset():
    rule = parsed("(x - 32) * 5 / 9").otherwise
    assert (rule.factor, rule.offset) == pytest.approx((5 / 9, -160 / 9))


@pytest.mark.parametrize(
    "algorithm",
    [
        "x * x",
        "x ^ 2",
        "1 / x",
        "y + 1",
        "round(x)",
        "x / 0",
        "7",
        "recode(1 = 0",
        "x; q()",
        "(" * 5000,
        "x" + "+1" * 500,
    ],
    ids=lambda text: text[:12],
)
def test_anything_else_is_named(algorithm):
    with pytest.raises(Untranslatable):
        parsed(algorithm)


def test_text_survives_quoting():
    text = 'a"; ELSE ~ \\  b\n\N{LATIN SMALL LETTER E WITH ACUTE})'
    assert parsed(f"case_when(x == {quoted(text)} ~ {quoted(text)})").outcome(text).harmonized_code == text


def test_damaged_algorithms_are_read_or_named():
    chance, pieces = random.Random(0), [*"()=;~:,'\"`\\!-*/&|.e5x ", "NA", "lo", "hi", "c(", "1e999", "%in%", "1.2.3"]
    for _ in range(4000):
        text = list(chance.choice([*ANSWERS, "(x - 32) * 5 / 9"]))
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(text))
            text[at : at + chance.randint(0, 2)] = [chance.choice(pieces)]
        try:
            recode = parsed("".join(text))
        except Untranslatable:
            continue
        for outcome in map(recode.outcome, ("1", "word", None)):
            assert bool(outcome.harmonized_code) != bool(outcome.missing_reason)


def test_imported_rules_do_not_pull_in_a_variable_that_was_in_doubt(link, tmp_path):
    levels = {"a": "1=Yes; 2=No", "b": "1=Yes / sometimes; 2=No", "c": "1=Yes / sometimes; 2=No"}
    book = [(source, "salt", "Avoids food for its salt", own, "") for source, own in levels.items()]
    project = link(tmp_path / "project", {source: {"salt": [1, 2] * 6} for source in levels}, book)
    assert values(project, "salt", "a", 1) == [None]
    project.decide(elements(*(("salt", source, "salt", "direct_mapping", "direct_mapping") for source in "bc")))
    assert values(project, "salt", "a", 1) == [None]
