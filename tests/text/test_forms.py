import random
from datetime import date
from itertools import combinations

import polars as pl
import pytest

from notes import history, notes
from plait.domain.variable import Variable
from plait.matching.content.terms import cleaned, stemmed, terms
from plait.matching.profiling import profile

RANDOM = random.Random(0)
PROSE = notes(0, 700, text=history)["text"].to_list()
SIGNS = ["Edema", "Mass", "Effusion", "Nodule", "Hernia", "Fibrosis"]


def profiled(cells, **described):
    batches = pl.DataFrame({"x": cells}).iter_slices(250)
    return profile(batches, [Variable("", "x", **described)])[0].profile


@pytest.mark.parametrize(
    ("form", "cells"),
    [
        ("prose", PROSE),
        ("prose", PROSE[:2]),
        ("prose", ["None."] * 20 + [f"Allergic to {sign}" for sign in SIGNS] + ["Rash with penicillin"]),
        ("prose", PROSE[:30] + [None] * 30),
        ("list", ["|".join(signs) for size in (1, 2, 3) for signs in combinations(SIGNS, size)] + ["Mass"] * 50),
        ("id", [f"CXR{row}" for row in range(400)]),
        ("id", list(range(1000, 1100))),
        ("date", [date(2020, 1, day) for day in range(1, 20)]),
        ("date", [f"{day}/{13 - day}/20" for day in range(1, 12)]),
        ("url", [f"https://example.org/case/{row}" for row in range(20)]),
        ("", ["Some college or an associate degree", "Less than high school"] * 20 + ["Doctoral degree"]),
        ("", [f"{sign} of lung" for sign in SIGNS] + [None] * 9),  # a sheet of permitted values
        ("", [round(RANDOM.gauss(3400, 500)) for _ in range(900)]),
        ("", [round(RANDOM.gauss(3400, 500)) for _ in range(40)]),
        ("", [RANDOM.random() for _ in range(400)]),
    ],
)
def test_forms(form, cells):
    assert profiled(cells).form == form


def test_a_codebooks_levels_are_no_prose():
    assert profiled(PROSE[:20], levels=dict.fromkeys(PROSE[:20], "")).form == ""


def test_a_profile_of_prose_keeps_only_missing_codes():
    found = profiled([*PROSE[:20], "N/A"])
    assert (found.counts, found.complete, found.valid) == ({"N/A": 1}, False, 20)


def test_cleaning_keeps_the_stop_words_that_change_a_finding():
    text = "<p>There is NO effusion below the ribs, with XXXX 2 opacities. [**Name 12**] Studied; studying. Rib.</p>"
    used = terms(pl.select(cleaned(pl.lit(text))).to_series())
    assert used["term"].to_list()[:6] == ["no", "effusion", "below", "rib", "with", "opacities"]
    assert stemmed(used)["term"].to_list()[5:] == ["opacity", "study", "study", "rib"]
