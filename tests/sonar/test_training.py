import shutil

import msgspec
import pytest
import torch
from safetensors.torch import load_file

import plait
from plait.adapters.encoder import Encoder, trainable
from plait.adapters.folder import FolderArtifacts
from plait.adapters.tuning import tune
from plait.domain.tuning import Lessons, Schedule
from plait.matching.hgnn.training import Team

QUICK = {"steps": 30, "learning_rate": 0.003}


def files(project):
    return {path.name for path in (project.path / "plait-artifacts").iterdir()}


def test_a_better_encoder_is_kept_and_used_until_it_is_forgotten(project, dialects, tiny, tmp_path, run):
    model = shutil.copytree(tiny, tmp_path / "model")
    case = dialects(project, model)
    case.decide(range(40))
    project.link(method="sonar")
    untrained, stored = project.search("balox"), files(project)

    trained = project.train(**QUICK)
    assert (trained.kept, trained.taught, trained.held_out) == (True, 30, 10)
    assert trained.after > trained.before + 0.3
    figures = project.evaluate(case.gold)
    assert figures.filter(scope="taught")["concepts"].item() == 30
    assert figures["concepts"][0] == 30
    assert figures["acc@1"][0] > 0.8

    # The project folder holds all of the model, and later links keep it.
    model.rename(tmp_path / "away")
    moved = plait.Project(shutil.copytree(project.path, tmp_path / "moved"))
    moved.link(method="sonar", seed=1)
    assert not moved.search("balox")["score"].equals(untrained["score"])
    (tmp_path / "away").rename(model)

    run("train", "--forget")
    assert project.search("balox").equals(untrained)
    assert files(project) == stored


def test_an_encoder_that_is_no_better_is_thrown_away(project, dialects, tiny, run):
    dialects(project, tiny).decide(range(40))
    before, stored = project.neighbours(), files(project)
    for rate in (1e-9, 1):  # learns nothing; breaks the model
        assert "no clear gain" in run("train", "--steps", 3, "--learning-rate", rate)
    assert project.neighbours().equals(before)
    assert files(project) == stored


def test_held_out_wordings_never_reach_the_training(project, dialects, tiny, other_tiny, monkeypatch):
    given = []
    monkeypatch.setattr(project, "_tune", lambda lessons, tune=project._tune: given.append(lessons) or tune(lessons))
    case = dialects(project, [tiny, other_tiny])
    case.decide(range(40))
    project.train(steps=1)
    assert [lessons.model for lessons in given] == [str(tiny), str(other_tiny)]
    seen = {text for own in (*given[0].concepts, *given[0].apart, given[0].others) for text in own}
    assert len(set(case.codebook["label"]) - seen) == 2 * 10
    assert msgspec.json.decode(msgspec.json.encode(given[0]), type=Lessons) == given[0]


def test_too_little_to_learn_from_is_refused(project, dialects, tiny, run):
    dialects(project, tiny).decide(range(5))
    assert "the project has 5" in run("train", status=2)
    assert "1 to 10,000 steps" in run("train", "--steps", 0, status=2)


def test_a_stored_model_encodes_as_it_did(tiny, tmp_path):
    artifacts, texts = FolderArtifacts(tmp_path), ["balox first", "demox second second"]
    trainable(str(tiny)).write(file := artifacts.scratch())
    stored = Encoder(f"tuned:{artifacts.put(file)}", artifacts=artifacts)
    assert stored(texts) == pytest.approx(Encoder(str(tiny))(texts), abs=1e-3)


def test_an_interrupted_training_resumes_to_the_same_weights(tiny, tmp_path):
    class Interrupted(Team):
        saved = ()

        def restore(self, tensors):
            for tensor, saved in zip(tensors, self.saved, strict=False):
                tensor.copy_(saved)
            return 2 * bool(self.saved)

        def checkpoint(self, step, tensors):
            if step == 2:
                self.saved = [tensor.clone() for tensor in tensors]
                raise KeyboardInterrupt

    concepts = [["balox first", "balox second"], ["demox first", "demox second", "demox"]]
    lessons = Lessons(str(tiny), concepts, [("balox first", "kirox first")], ["ganox"], Schedule(4, 0.01))
    artifacts, team = FolderArtifacts(tmp_path), Interrupted()
    with pytest.raises(KeyboardInterrupt):
        tune(lessons, artifacts, team=team)
    digest = tune(lessons, artifacts, team=team)
    assert digest == tune(lessons, artifacts)
    name = "encoder.layer.0.output.dense.weight"
    assert not torch.allclose(
        load_file(artifacts.path(digest))[name].float(), load_file(tiny / "model.safetensors")[name], atol=1e-3
    )
