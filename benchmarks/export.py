"""`plait export` beside a pandas script and a hand-written streaming Polars query, all from Parquet to Parquet.

Ten waves of 50 columns: 30 items whose codes swap in every other wave, and 20 measures with a sentinel, ten of which
change unit. Usage: export.py [MILLIONS OF ROWS ...]
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from measure import measured, plait

WAVES = range(10)
ITEMS = [f"item{n}" for n in range(30)]
MEASURES = [f"measure{n}" for n in range(20)]
ANSWERS = ("Never", "Rarely", "Often", "Always")
POUND = 0.45359237


def codes(wave: int) -> dict[int, int]:
    """From the wave's code to the first wave's."""
    return {code: 5 - code if wave % 2 else code for code in range(1, 5)}


def factor(wave: int, name: str) -> float:
    return POUND if wave % 2 and name in MEASURES[:10] else 1


def write_waves(folder: Path, rows: int) -> None:
    import polars as pl

    random, book = np.random.default_rng(0), []
    for wave in WAVES:
        size = rows // len(WAVES)
        columns = {name: random.choice(np.array([1, 2, 3, 4, 9], np.int8), size) for name in ITEMS}
        for name in MEASURES:
            columns[name] = np.where(
                random.random(size) < 0.02, 999, (random.normal(70, 9, size) / factor(wave, name)).round(1)
            )
        pl.DataFrame(columns).write_parquet(folder / f"wave{wave}.parquet")
        levels = {code: ANSWERS[first - 1] for code, first in codes(wave).items()} | {9: "Refused"}
        book += [(f"wave{wave}", name, name, json.dumps(levels), "") for name in ITEMS]
        book += [(f"wave{wave}", n, n, '{"999": "Unknown"}', "kg" if factor(wave, n) == 1 else "lb") for n in MEASURES]
    pl.DataFrame(book, ["source", "variable", "label", "levels", "unit"], orient="row").write_csv(folder / "book.csv")


def with_pandas(folder: Path) -> None:
    import pandas as pd

    frames = []
    for wave in WAVES:
        frame = pd.read_parquet(folder / f"wave{wave}.parquet")
        columns = {name: frame[name].map(codes(wave)).astype("Int8") for name in ITEMS}
        columns |= {name: frame[name].mask(frame[name] == 999) * factor(wave, name) for name in MEASURES}
        frames.append(pd.DataFrame({"source": f"wave{wave}"} | columns))
    pd.concat(frames).to_parquet(folder / "out" / "pandas.parquet", index=False)


def with_polars(folder: Path) -> None:
    import polars as pl

    pl.concat(
        pl.scan_parquet(folder / f"wave{wave}.parquet").select(
            pl.lit(f"wave{wave}").alias("source"),
            pl.col(ITEMS).replace_strict(codes(wave), default=None, return_dtype=pl.Int64),
            *(pl.when(pl.col(name) != 999).then(pl.col(name) * factor(wave, name)) for name in MEASURES),
        )
        for wave in WAVES
    ).sink_parquet(folder / "out" / "polars.parquet", compression="snappy")


def compare(rows: int) -> None:
    import polars as pl

    with tempfile.TemporaryDirectory() as scratch:
        (out := (folder := Path(scratch)) / "out").mkdir()
        measured(folder, sys.executable, __file__, "write", folder, rows)
        seconds, peak = plait(folder, "link", *folder.glob("*.parquet"), "--codebook", folder / "book.csv")
        print(f"{rows:,} rows x 50 columns: link {seconds:.1f} s, {peak:.2f} GB", flush=True)
        plait(folder, "show", "concepts", "-o", sheet := folder / "concepts.csv")
        pl.read_csv(sheet).with_columns(concept="variable", verdict=pl.lit("same")).write_csv(sheet)
        plait(folder, "decide", sheet)
        times = {"plait": plait(folder, "export", "-o", out / "plait.parquet")}
        times |= {peer: measured(folder, sys.executable, __file__, peer, folder) for peer in ("polars", "pandas")}
        means = [
            pl.scan_parquet(out / f"{n}.parquet").select(pl.mean(*ITEMS, *MEASURES)).collect(engine="streaming")
            for n in times
        ]
        assert all(np.allclose(each, means[0]) for each in means), "the three tables differ"
        for name, (seconds, peak) in times.items():
            print(f"  {name}: {seconds:.1f} s, {peak:.2f} GB, {seconds / times['plait'][0]:.2f} times Plait's time")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["write", folder, rows]:
            write_waves(Path(folder), int(rows))
        case ["pandas" | "polars" as peer, folder]:
            {"pandas": with_pandas, "polars": with_polars}[peer](Path(folder))
        case sizes:
            for millions in sizes or ["2", "20"]:
                compare(int(float(millions) * 1e6))
