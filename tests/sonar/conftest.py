import itertools

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import plait
from plait.cli import main

# Two made-up words for each of 40 things. Nothing but the project's decisions says which belong together.
WORDS = ["".join(letters) for letters in itertools.product("bdfgk", "aeio", "lmnr", ["ox"])]
STYLES = "first", "second"


def write_model(folder, seed=0, width=32):
    """A BERT of one layer with random weights, whose vocabulary is the words above."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *STYLES, *WORDS]
    torch.manual_seed(seed)
    sizes = {"hidden_size": width, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    BertModel(BertConfig(vocab_size=len(tokens), max_position_embeddings=128, **sizes)).save_pretrained(folder)
    BertTokenizer(vocab={token: place for place, token in enumerate(tokens)}).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def other_tiny(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("other"), seed=1, width=16)


@pytest.fixture
def project(tmp_path):
    return plait.Project(tmp_path / "project")


class Dialects:
    """Two sources that pad every label with their own word, which hides the word that matters from an encoder."""

    count = 60

    def __init__(self, project, encoder, method="sonar"):
        self.project = project
        self.codebook = pl.DataFrame(
            {"source": style, "variable": f"{style[0]}{place}", "label": f"{word} {style} {style} {style}"}
            for style in STYLES
            for place, word in enumerate(WORDS[: self.count])
        )
        # Each source also has labels in the other's manner, and these crowd out the true partner.
        decoys = pl.DataFrame(
            {"source": source, "variable": f"d{place}", "label": f"{word} {style} {style} {style}"}
            for source, style in zip(STYLES, STYLES[::-1], strict=True)
            for place, word in enumerate(WORDS[self.count + STYLES.index(source) :: 2])
        )
        self.gold = self.codebook.select("source", "variable", concept=pl.col("variable").str.slice(1))
        project.link(codebooks=pl.concat([self.codebook, decoys]), method=method, encoder=encoder)

    def decide(self, places, shift=0):
        """`shift` pairs each variable with a wrong one."""
        pairs = [("first", f"f{n}", "second", f"s{(n + shift) % self.count}", "same") for n in places]
        columns = ["source_a", "variable_a", "source_b", "variable_b", "verdict"]
        self.project.decide(pl.DataFrame(pairs, columns, orient="row"))


@pytest.fixture
def dialects():
    return Dialects


@pytest.fixture
def people():
    def make(seed, rows=1500):
        """Three measurements with one distribution. One rises with age, one is higher in men, one in Black people."""
        random = np.random.default_rng(seed)
        age, male, black = random.integers(20, 90, rows), random.random(rows) < 0.5, random.random(rows) < 0.5
        raised = {"x1": age >= 55, "x2": male, "x3": black}
        return pl.DataFrame(
            {"age": age, "sex": np.where(male, "Male", "Female"), "race": np.where(black, "Black", "White")}
            | {name: 50 + 10 * high + random.normal(0, 3, rows) for name, high in raised.items()}
        )

    return make


@pytest.fixture
def run(project):
    def command(*words, status=0):
        result = CliRunner().invoke(main, [*map(str, words), "-p", str(project.path)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stderr if status else result.stdout

    return command
