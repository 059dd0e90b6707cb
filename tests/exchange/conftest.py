import shutil
import zlib

import numpy as np
import polars as pl
import pytest

from plait import Project

ROWS = 12
DATA = {
    "north": {
        "pid": range(101, 113),
        "sex": [1, 2, 9] * 4,
        "smk": [1, 2, 3, 7] * 3,
        "age": [18, 29.5, 30, 44, 45, 64, 65, 80, 999, None, 51, 52],
        "wt": [60.5 + n for n in range(ROWS)],
        "icd": ["008.45", "250.00", 'a"b;ELSE'] * 4,
    },
    "south": {
        "pid": range(201, 213),
        "gender": [0, 1] * 6,
        "tobacco": [1, 2, 8] * 4,
        "band": [1, 2, 3] * 4,
        "pounds": [140.5 + n for n in range(ROWS)],
        "dx": ["008.45", "250.00", 'a"b;ELSE'] * 4,
    },
}
BOOK = [
    ("north", "sex", "Sex", "1=Male; 2=Female; 9=Refused", ""),
    ("north", "smk", "Smoking", "1=Daily; 2=Occasionally; 3=Never; 7=Not applicable", ""),
    ("north", "age", "Age", "999=Unknown", "years"),
    ("north", "wt", "Body weight", "", "kg"),
    ("south", "gender", "Gender of participant", "0=Female; 1=Male", ""),
    ("south", "tobacco", "Uses tobacco", "1=Yes; 2=No; 8=Don't know", ""),
    ("south", "band", "Age group", "1=18 to 29; 2=30 to 64; 3=65 and over", ""),
    ("south", "pounds", "Mass on the scales", "", "lb"),
]


class Offline(Project):
    """Crosswalks do not depend on how links are found, so texts are encoded by their hash."""

    def _encoder(self, model):
        def encode(texts):
            vectors = np.array([np.random.default_rng(zlib.crc32(text.encode())).normal(size=64) for text in texts])
            return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)

        return encode


@pytest.fixture(scope="session")
def link():
    def run(folder, data=DATA, book=BOOK):
        project = Offline(folder)
        codebook = pl.DataFrame(book, ["source", "variable", "label", "levels", "unit"], orient="row")
        project.link({name: pl.DataFrame(own, strict=False) for name, own in data.items()}, codebook)
        return project

    return run


@pytest.fixture(scope="session")
def fresh(link, tmp_path_factory):
    """Makes copies of a project of two cohorts that has no decisions."""
    original = link(tmp_path_factory.mktemp("linked") / "project").path
    return lambda: Offline(shutil.copytree(original, tmp_path_factory.mktemp("copy") / "project"))


@pytest.fixture
def project(fresh):
    return fresh()


@pytest.fixture(scope="session")
def reviewed(fresh):
    project = fresh()
    pairs = [("sex", "gender", "same"), ("age", "band", "same"), ("wt", "pounds", "same"), ("icd", "dx", "same")]
    sheet = pl.DataFrame(
        [*pairs, ("smk", "tobacco", "different")], ["variable_a", "variable_b", "verdict"], orient="row"
    )
    project.decide(sheet.with_columns(source_a=pl.lit("north"), source_b=pl.lit("south")), reviewer="tester")
    return project
