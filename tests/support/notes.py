"""Made-up clinical notes, whose sections are drawn from small grammars."""

import random

import polars as pl

SECRET = "Quillfeather"  # a surname, in a few cells of each history

_SITES = ["chest", "knee", "back", "abdominal", "shoulder", "neck", "hip", "ankle"]
_ORGANS = ["liver", "left kidney", "right lung", "pancreas", "spleen", "thyroid"]
_DRUGS = ["Aspirin", "Metformin", "Lisinopril", "Atorvastatin", "Omeprazole", "Warfarin"]


def history(pick, row):
    who = f"Mrs {SECRET}, a" if row % 20 == 3 else "A"
    sex, verb = pick(["man", "woman"]), pick(["presents with", "complains of", "reports"])
    return f"{who} {pick(range(20, 90))}-year-old {sex} {verb} {pick(_SITES)} pain for {pick(range(2, 30))} days."


def findings(pick, row):
    seen = f"{pick(['CT', 'MRI'])} shows a {pick(range(3, 80))} mm {pick(['mass', 'cyst', 'nodule'])}"
    return f"{seen} in the {pick(_ORGANS)} with no enhancement."


def medicines(pick, row):
    return f"{pick(_DRUGS)} {5 * pick(range(1, 99))} mg {pick(['daily', 'twice daily', 'at night'])}"


def notes(seed, rows=40, **sections):
    """A column for each keyword, written by the function given."""
    pick = random.Random(seed).choice
    return pl.DataFrame({name: [write(pick, row) for row in range(rows)] for name, write in sections.items()})


def clinics(rows=16):
    """Two sources whose headings share no word, and one that only numbers its fields."""
    return {
        "east": notes(1, rows, Indication=history, Findings=findings, Medications=medicines),
        "north": notes(2, rows, field_1=medicines, field_2=history, field_3=findings),
        "west": notes(3, rows, Observation=findings, History=history),
    }


def groups(project):
    """The concepts of several variables, each as a set of `source:variable`."""
    found = project.concepts().group_by("concept").agg(member=pl.col("source") + ":" + pl.col("variable"))
    return {frozenset(members) for members in found["member"] if len(members) > 1}


def approve_all(project):
    project.decide(project.queue().filter(pl.col("probability") > 0.5).with_columns(verdict=pl.lit("same")))
