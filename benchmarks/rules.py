"""Unreviewed rules: CCHS from its codebooks alone with each variable's codes shuffled, and values sent to GDC's."""

import json
import random
import shutil
import tempfile
from pathlib import Path

import polars as pl

import plait
from fit_combiner import read
from plait.recode.draft import draft
from plait.recode.member import Member
from sets import BENCH, require_data, score


def shuffled_cchs(folder: Path) -> dict[str, float | None]:
    book, rng, original = pl.read_csv(BENCH / "cchs" / "variables.csv", infer_schema=False), random.Random(0), {}
    levels = []
    for source, variable, text in book["source", "variable", "levels"].iter_rows():
        own = json.loads(text or "{}")
        codes = rng.sample(list(own), len(own))
        original |= {(source, variable, new): old for new, old in zip(codes, own, strict=True)}
        levels.append(json.dumps(dict(sorted(zip(codes, own.values(), strict=True)))) if own else None)
    project = plait.Project(folder / "project")
    project.link(codebooks=[book.with_columns(levels=pl.Series(levels)), BENCH / "cchs" / "questions.csv"])
    rules = project.rules()
    codes = [original.get(key, key[2]) for key in rules["source", "variable", "code"].iter_rows()]
    rules.with_columns(code=pl.Series(codes)).write_csv(file := folder / "rules.csv")
    shutil.rmtree(project.path)
    return score("cchs", "rules", file)


def gdc_values(show: bool = False) -> dict[str, float]:
    """Given the true link, whether a value is drafted to the permitted value that the gold gives it."""
    variables = {variable.key: variable for variable in read("gdc_cptac")[0]}
    gold = pl.read_csv(BENCH / "gdc_cptac" / "gold_values.csv", infer_schema=False)
    gold, right, drafted = gold.filter(pl.col("agreement").cast(float) == 1), 0, 0
    for (concept, *key), values in gold.group_by("concept", "source", "variable", maintain_order=True):
        theirs, ours = draft([Member(variables["GDC", concept], leads=True), Member(variables[*key])]).rules
        for value, wanted in values["value", "target_value"].iter_rows():
            rule = next((rule for rule in ours if rule.code.strip() == value.strip()), None)
            same = [
                own.code.casefold()
                for own in theirs
                if rule and (own.harmonized_code or own.missing_reason) == (rule.harmonized_code or rule.missing_reason)
            ]
            drafted += bool(same)
            right += (hit := wanted.casefold() in same and (len(same) == 1 or bool(rule.missing_reason)))
            if show and not hit:
                print(concept, repr(value), repr(wanted), same[:4])
    return {"values": len(gold), "accuracy": round(right / len(gold), 3), "precision": round(right / drafted, 3)}


if __name__ == "__main__":
    require_data()
    print("gdc_cptac values:", gdc_values(), flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        print("cchs, codebooks alone, codes shuffled:", shuffled_cchs(Path(scratch)))
