"""`plait link` on 200,000 variables, and on one year added to 48. Usage: scale.py [year] [VARIABLES]"""

import random
import sys
import tempfile
from pathlib import Path

import polars as pl

from measure import plait
from plait.adapters.encoder import Encoder
from sets import BENCH, require_data

SOURCES = 20


def one_more_year(folder: Path) -> None:
    book = pl.read_csv(BENCH / "natality" / "variables.csv", infer_schema=False)
    *earlier, last = sorted((BENCH / "natality" / "data").iterdir())
    is_last = pl.col("source") == last.name.split(".")[0]
    book.filter(~is_last).write_csv(folder / "earlier.csv")
    book.filter(is_last).write_csv(folder / "last.csv")
    full, _ = plait(folder, "link", *earlier, "--codebook", folder / "earlier.csv")
    added, _ = plait(folder, "link", last, "--codebook", folder / "last.csv")
    print(f"natality: 48 years {full:.1f} s, one more {added:.1f} s, {added / full:.2f} of the first", flush=True)


def drawn_codebook(count: int, sources: int) -> pl.DataFrame:
    """Real cohort labels, drawn anew for each source. Half lose a word and gain another, so that they are distinct."""
    books = [
        pl.read_csv(BENCH / name / "variables.csv", infer_schema=False)
        for name in ("topmed_tags", "bdc_dbgap_stats", "cchs")
    ]
    real = (
        pl.concat(book["variable", "label", "levels"] for book in books)
        .drop_nulls("label")
        .unique("variable", maintain_order=True)
    )
    rng, words, rows = random.Random(0), sorted(set(" ".join(real["label"]).split())), []
    for source in range(sources):
        for place in sorted(rng.sample(range(len(real)), count // sources)):
            name, label, levels = real.row(place)
            if rng.random() < 0.5:
                (own := label.split())[rng.randrange(len(own))] = rng.choice(words)
                name, label = f"v{place}_{source}", " ".join(own)
            rows.append((f"cohort{source}", name, label, levels))
    return pl.DataFrame(rows, dict.fromkeys(("source", "variable", "label", "levels"), pl.String), orient="row")


def many_variables(folder: Path, count: int) -> None:
    (book := drawn_codebook(count, SOURCES)).write_csv(folder / "book.csv")
    seconds, peak = plait(folder, "link", "--codebook", folder / "book.csv")
    labels = book["label"].n_unique()
    print(f"{len(book):,} variables, {labels:,} labels, {SOURCES} sources: {seconds:.0f} s, {peak:.2f} GB")


if __name__ == "__main__":
    require_data()
    Encoder()(["download the model before any clock starts"])
    for job in sys.argv[1:] or ("year", "200000"):
        with tempfile.TemporaryDirectory() as scratch:
            one_more_year(Path(scratch)) if job == "year" else many_variables(Path(scratch), int(job))
