import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plait.domain.conversion import conversion
from plait.domain.missing import missing_codes, missing_reason
from plait.domain.variable import Variable
from plait.matching.profiling import profile
from plait.recode.draft import draft
from plait.recode.expressions import harmonized
from plait.recode.member import Member


def coded(*labels):
    return Member(Variable("", "x", levels={str(code): label for code, label in enumerate(labels, 1)}))


def typed(*words):
    return Member(*profile([pl.DataFrame({"x": words * 3})], [Variable("", "x")]))


def becomes(*members, tentative=False):
    return [[rule.harmonized_label for rule in own] for own in draft(members, tentative=tentative).rules]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (("Yes", "No"), ("N", "Y"), ["No", "Yes"]),
        (
            ("Never smoked", "Former smoker", "Current smoker"),
            ("Current", "Ex-smoker"),
            ["Current smoker", "Former smoker"],
        ),
        (("Agree", "Disagree"), ("Strongly agree", "Somewhat agree", "Disagree"), ["Agree", "Agree", "Disagree"]),
        (
            ("Married", "Widowed/divorced"),
            ("Divorced", "Married", "Widowed"),
            ["Widowed/divorced", "Married", "Widowed/divorced"],
        ),
        (("White", "Other"), ("Asian", "Black", "White"), ["Other", "Other", "White"]),
        (("< 1 year", "1 year or more"), ("12 months or more", "Under 12 months"), ["1 year or more", "< 1 year"]),
        (("T1", "T2a"), ("pT2a (FIGO IIA)", "pT1"), ["T2a", "T1"]),
        (("Hispanic", "Mother"), ("Not Hispanic", "Father"), ["Not Hispanic", "Father"]),
    ],
)
def test_levels_meet_by_meaning(first, second, expected):
    assert becomes(coded(*first), coded(*second))[1] == expected


def test_one_word_typed_in_several_ways_is_one_level():
    assert becomes(coded("Alive", "Dead"), typed("ALIVE", "Deceased", "alive", "deceased."))[1] == ["Alive", "Dead"] * 2


def test_an_unconfirmed_coarse_member_costs_the_others_no_detail():
    members = [coded("Injury", "Illness", "Ageing", "Other") for _ in range(3)] + [coded("Injury", "Other")]
    assert becomes(*members, tentative=True)[0] == ["Injury", "Illness", "Ageing", "Other"]
    assert becomes(*members)[0] == ["Injury", "Other", "Other", "Other"]


@given(st.permutations(["Excellent", "Good", "Fair", "Poor", "Refused"]), st.lists(st.integers(1, 5)))
def test_whatever_the_codes_each_cell_keeps_its_meaning(labels, cells):
    drafted = draft([coded("Excellent", "Good", "Fair", "Poor"), coded(*labels)])
    recoded = pl.DataFrame({"x": cells}, {"x": pl.Int64}).select(
        harmonized("x", pl.Int64(), drafted.rules[1], pl.Int64())
    )
    said = ["Refused" if code is None else drafted.levels[str(code)] for code in recoded.to_series()]
    assert said == [labels[cell - 1] for cell in cells] and not drafted.doubt


@pytest.mark.parametrize(
    ("label", "reason"),
    [
        ("DON'T KNOW", "unknown"),
        ("Prefer not to say", "refused"),
        ("Valid skip", "not applicable"),
        ("Unknown or not stated", "unknown"),
        ("Other and unknown Hispanic", ""),
        ("Missing teeth", ""),
        ("None", ""),
    ],
)
def test_only_a_whole_label_makes_a_code_missing(label, reason):
    assert missing_reason(label) == reason


def test_the_last_step_of_a_memory_scale_is_an_answer():
    scale = {"1": "Remembers most things", "2": "Forgetful", "3": "Can't remember"}
    assert missing_codes(Variable("", "x", levels=scale | {"97": "Don't know"})) == {"97": "unknown"}


@pytest.mark.parametrize(
    ("unit", "target", "subject", "factor", "offset"),
    [
        ("mg/dL", "mmol/L", "Total cholesterol", 0.0259, 0),
        ("mg/dL", "umol/L", "Serum creatinine", 88.4, 0),
        ("degC", "degF", "", 1.8, 32),
    ],
)
def test_units_convert_by_the_usual_laboratory_factors(unit, target, subject, factor, offset):
    assert conversion(unit, target, subject) == pytest.approx((factor, offset), rel=2e-3)


def test_moles_need_a_known_analyte():
    assert conversion("mg/dL", "mmol/L", "Something in serum") is None


@given(st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=900), st.integers(1, 5))
def test_a_profile_does_not_depend_on_its_batches(values, batches):
    frame = pl.DataFrame({"x": values})
    (found,) = profile(frame.iter_slices(len(values) // batches + 1), [Variable("", "x")])
    assert (found.profile.valid, found.profile.quantiles[-1]) == (len(values), max(values))
    assert (found.profile.mean, found.profile.sd) == pytest.approx((frame["x"].mean(), frame["x"].std()), abs=1e-3)
