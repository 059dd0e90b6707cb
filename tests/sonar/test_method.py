import shutil

import numpy as np
import polars as pl
import pytest
import torch

from plait import InputError
from plait.adapters.encoder import Encoder
from plait.domain.graph_settings import GraphSettings
from plait.domain.link_options import LinkOptions
from plait.domain.settings import Settings
from plait.matching.sonar.supervision import multi_similarity
from plait.matching.sonar.vectors import pooled

VISITS = pl.DataFrame(
    [
        ("a", "sbp1", "Systolic blood pressure, visit 1"),
        ("a", "sbp2", "Systolic blood pressure at exam 2"),
        ("a", "seated", "Seated systolic BP"),
        ("a", "chol", "Total cholesterol"),
        ("a", "kids", "Number of children"),
        ("b", "p1", "Baseline systolic blood pressure"),
        ("b", "chol", "Total cholesterol"),
        ("b", "kids", "Cigarettes per day"),
    ],
    ["source", "variable", "label"],
    orient="row",
)


def test_visits_are_lifted_out_and_only_agreeing_names_are_accepted(project):
    project.link(codebooks=VISITS, method="sonar")
    found = project.neighbours(2).filter(variable_a="p1")
    assert set(found["variable_b"]) == {"sbp1", "sbp2"}
    assert found["score"].to_list() == pytest.approx([1, 1], abs=1e-5)
    assert project.concepts(accepted=True)["variable"].to_list() == ["chol", "chol"]
    assert (project.neighbours()["source_a"] != project.neighbours()["source_b"]).all()


def test_one_cohort_is_matched_with_itself(project, run):
    project.link(codebooks=VISITS.filter(source="a"), method="sonar")
    assert project.neighbours(1, within=True).filter(variable_a="seated")["variable_b"].item() == "sbp1"
    assert ("sbp1", "sbp2") in project.queue().select("variable_a", "variable_b").rows()
    assert "seated" in run("show", "neighbours", "--within")
    project.link()
    assert "Only the method sonar" in run("show", "neighbours", "--within", status=2)


def test_a_pool_has_the_mean_of_the_quartiles_that_its_variables_have():
    found = np.array([[[1, 2, 3], [np.nan] * 3], [[3, 4, 5], [7, 8, 9]], [[0, 0, 1], [np.nan] * 3]], np.float32)
    expected = [[[2, 3, 4], [7, 8, 9]]] * 2 + [found[2]]
    np.testing.assert_array_equal(pooled(found, np.array([0, 0, 2])), expected)


def test_the_loss_is_the_published_formula():
    cosine, same = torch.tensor([[0.9, 0.2, 0.6, 0.4]]), torch.tensor([[True, True, False, False]])
    expected = np.log(1 + np.exp(-2 * 0.4) + np.exp(-2 * -0.3)) / 2 + np.log(1 + np.exp(5) + np.exp(-5)) / 50
    assert multi_similarity(cosine, same, ~same).item() == pytest.approx(expected, rel=1e-5)


def test_decisions_improve_concepts_that_nobody_decided_on(project, dialects, tiny):
    def found_first(top=1):
        first = project.neighbours(top).filter(source_a="first").unique("variable_a", keep="first")
        return sum((f"f{n}", f"s{n}") in first.select("variable_a", "variable_b").rows() for n in range(40, 60))

    case = dialects(project, tiny)
    before = found_first()
    case.decide(range(40))
    assert found_first(top=30) == before  # a deeper search knows only what the link knew
    project.link(method="sonar")
    assert before < 5 < 15 < found_first() == found_first(top=30)


def test_encoders_are_concatenated_and_remembered(project, tiny, other_tiny, run, tmp_path):
    texts = ["balox first", "demox", ""]
    parts = [Encoder(str(model))(texts) for model in (tiny, other_tiny)]
    both = LinkOptions(encoders=(str(tiny), str(other_tiny))).encode(Encoder)(texts)
    assert both @ both.T == pytest.approx(sum(part @ part.T for part in parts) / 2, abs=1e-6)

    VISITS.write_csv(tmp_path / "book.csv")
    run("link", "--codebook", tmp_path / "book.csv", "--method", "sonar", "--encoder", "default", "--encoder", tiny)
    two = project.neighbours()
    run("link", "--method", "sonar")
    assert project.neighbours().equals(two)
    run("link", "--method", "sonar", "--encoder", "default")
    assert not project.neighbours().equals(two)


def test_the_preset_names_the_papers_models():
    options = LinkOptions().renewed("sonar", ["sapbert+coder"], GraphSettings(), Settings())
    assert options.base_models == ["cambridgeltl/SapBERT-from-PubMedBERT-fulltext", "GanjinZero/coder_eng"]


def test_pickled_weights_are_refused_and_the_advice_works(project, tiny, tmp_path):
    from safetensors.torch import load_file
    from transformers import AutoModel, AutoTokenizer

    pickled = shutil.copytree(tiny, tmp_path / "pickled", ignore=shutil.ignore_patterns("*.safetensors"))
    torch.save(load_file(tiny / "model.safetensors"), pickled / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"never loads pickled weights.*save_pretrained"):
        project.link(codebooks=VISITS, method="sonar", encoder=pickled)
    for kind in (AutoModel, AutoTokenizer):
        kind.from_pretrained(pickled).save_pretrained(tmp_path / "converted")
    assert Encoder(str(tmp_path / "converted"))(["balox"]) == pytest.approx(Encoder(str(tiny))(["balox"]))


@pytest.mark.parametrize("encoder", ["", "tuned:" + "0" * 64, list("abcde")])
def test_impossible_encoders_are_refused(project, encoder):
    with pytest.raises(InputError, match="ncoder"):
        project.link(codebooks=VISITS, encoder=encoder)
