"""`plait link` beside Harmony and Valentine's Coma, each in an environment of its own, imports included.

Harmony sees labels (names where there are none) and Coma names and values, both with their default settings.
Coma needs NLTK's data: .peers/coma/bin/python -m nltk.downloader punkt_tab omw-1.4 stopwords wordnet
"""

import csv
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from sets import BENCH, require_data

PACKAGES = {"harmony": "harmonydata==1.0.5", "coma": "valentine==1.0.1"}
CONTESTS = {"natality": ["harmony"], "bdc_dbgap_stats": ["harmony"], "gdc_cptac": ["harmony", "coma"]}


def harmony(name: str = "") -> None:
    from harmony import create_instrument_from_list, match_instruments

    labels = defaultdict(list)
    if name:
        with (BENCH / name / "variables.csv").open(encoding="utf-8") as file:
            for row in csv.DictReader(file):
                labels[row["source"]].append(row["label"] or row["variable"])
        match_instruments([create_instrument_from_list(own, instrument_name=s) for s, own in labels.items()])


def coma(name: str = "") -> None:
    import pandas as pd
    from nltk.corpus import stopwords
    from valentine import valentine_match
    from valentine.algorithms import Coma

    stopwords.ensure_loaded()  # fails here if NLTK's data are absent, before Coma would fetch them on the clock
    if name:
        tables = [pd.read_csv(file, low_memory=False) for file in sorted((BENCH / name / "data").iterdir())]
        valentine_match(tables, Coma(use_instances=True))


def environment(peer: str) -> Path | None:
    """Its Python, with the peer installed and its model downloaded. None if the peer does not start."""
    folder, uv = Path(__file__).with_name(".peers") / peer, Path(sys.executable).with_name("uv")
    subprocess.run([uv, "venv", "--quiet", "--allow-existing", "--python", sys.executable, folder], check=True)
    subprocess.run([uv, "pip", "install", "--quiet", "--python", folder, PACKAGES[peer]], check=True)
    tried = subprocess.run([python := folder / "bin" / "python", __file__, peer], check=False, capture_output=True)
    return None if tried.returncode else python


def compare() -> None:
    from linking import link
    from measure import measured
    from plait.adapters.encoder import Encoder

    require_data()
    pythons = {peer: environment(peer) for peer in PACKAGES}
    Encoder()(["download the model before any clock starts"])
    for name, peers in CONTESTS.items():
        with tempfile.TemporaryDirectory() as scratch:
            ours, peak = link(Path(scratch), name)
            print(f"{name}: plait {ours:.1f} s, {peak:.2f} GB", flush=True)
            for peer in peers:
                if not pythons[peer]:
                    print(f"  {peer} was not run: its model or data are missing.")
                    continue
                theirs, peak = measured(Path(scratch), pythons[peer], __file__, peer, name)
                print(f"  {peer} {theirs:.1f} s, {peak:.2f} GB: {theirs / ours:.1f} times as long", flush=True)


if __name__ == "__main__":
    {"harmony": harmony, "coma": coma}[sys.argv[1]](*sys.argv[2:]) if sys.argv[1:] else compare()
