"""Quality and time of linking free text, through the command line, with no embedding cached."""

import random
import sys
import tempfile
from pathlib import Path

import polars as pl

from measure import plait
from plait.adapters.encoder import Encoder
from sets import BENCH, require_data, score

SET = "clinical_text"


def write_sources(folder: Path, *, hidden: bool = False, copies: int = 1) -> dict[str, str]:
    """Returns each `source:name` as it was. Hidden names are numbers, given after the columns are shuffled."""
    folder.mkdir()
    names = {}
    for file in sorted((BENCH / SET / "data").iterdir()):
        source, rows = file.name.partition(".")[0], pl.read_csv(file, infer_schema=False)
        order = random.Random(source).sample(rows.columns, rows.width) if hidden else rows.columns
        given = {name: f"field_{place}" if hidden else name for place, name in enumerate(order, 1)}
        names |= {f"{source}:{new}": old for old, new in given.items()}
        # Further cases must be new, or a field would pass for a list of codes and cost nothing.
        varied = [name for name in order if rows[name].drop_nulls().n_unique() > rows[name].count() / 10]
        more = [rows.with_columns(pl.col(varied) + str(copy)) for copy in range(1, copies)]
        pl.concat([rows, *more]).select(order).rename(given).write_csv(folder / f"{source}.csv")
    return names


def write_vocabulary(file: Path, synonyms: int = 500_000) -> None:
    """Phrases of two to four words that the notes use."""
    cells = pl.read_csv(BENCH / SET / "data/medpix.csv.gz", infer_schema=False)["Case.Discussion"]
    words, draw = cells.str.extract_all(r"[a-z]{4,}").explode().drop_nulls().unique().sort().to_list(), random.Random(0)
    phrases = [" ".join(draw.choices(words, k=draw.randint(2, 4))) for _ in range(synonyms)]
    pl.DataFrame({"term": [phrases[row - row % 3] for row in range(synonyms)], "synonym": phrases}).write_csv(file)


def report(case: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        names = write_sources(folder / "data", hidden=case == "hidden", copies=10 if case == "tenfold" else 1)
        options = ["--method", case] * (case == "hausdorff")
        if case == "vocabulary":
            write_vocabulary(folder / "terms.csv")
            options = ["--vocabulary", str(folder / "terms.csv")]
        seconds, memory = plait(folder, "link", folder / "data", *options)
        seconds += plait(folder, "show", "concepts", "-o", out := folder / "concepts.csv")[0]
        key = pl.col("source") + ":" + pl.col("variable")
        pl.read_csv(out, infer_schema=False).with_columns(variable=key.replace_strict(names)).write_csv(out)
        found = score(SET, "concepts", out)
        figures = ", ".join(f"{name} {found[name]}" for name in ("all_precision", "all_recall", "all_f1"))
        print(f"{case}: {seconds:.1f} s, {memory:.2f} GB; {figures}", flush=True)


if __name__ == "__main__":
    require_data()
    Encoder()(["download the model before any clock starts"])
    for each in sys.argv[1:] or ("default", "tenfold", "hidden", "vocabulary", "hausdorff"):
        report(each)
