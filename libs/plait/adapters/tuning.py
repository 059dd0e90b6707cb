"""Fine-tunes a transformer, so that the wordings of one concept come closer than those of two."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize
from torch.nn.utils.rnn import pad_sequence

from plait.adapters.encoder import trainable
from plait.adapters.transformer import Transformer
from plait.domain.progress import Progress, silent
from plait.domain.tuning import Lessons
from plait.matching.hgnn.training import Adam, Team
from plait.stages.artifacts import Artifacts

_CONCEPTS, _OTHERS = 24, 16  # in each step of each worker
_TEMPERATURE = 0.05
# The linker's weights were fitted to the model as published, so texts that no lesson concerns are held in place.
_HOLD = 5.0
_ALIKE_IN_LENGTH = 24  # texts padded together


@torch.enable_grad()
def tune(lessons: Lessons, artifacts: Artifacts, progress: Progress = silent, team: Team | None = None) -> str:
    """The digest of the trained model; "" for every worker of a team but the first."""
    team, schedule, network = team or Team(), lessons.schedule, trainable(lessons.model)
    network.model.to(team.device())  # and left in evaluation mode: without dropout a seed fixes the result
    network.model.get_input_embeddings().requires_grad_(False)  # half of the weights, and few of them are ever used
    with torch.no_grad():
        published = _embed(network, lessons.others or [""])
    used = [each for name, each in network.model.named_parameters() if each.requires_grad and "pooler" not in name]
    optimizer = Adam(used, schedule.learning_rate)
    optimizer.steps = team.restore(optimizer.tensors)
    rivals = defaultdict(list)
    for a, b in lessons.apart:
        rivals[a].append(b)
        rivals[b].append(a)
    while optimizer.steps < schedule.steps:
        random = np.random.default_rng([schedule.seed, optimizer.steps, team.rank])
        concepts = [lessons.concepts[place] for place in random.permutation(len(lessons.concepts))[:_CONCEPTS]]
        paired = [own[place] for own in concepts for place in random.permutation(len(own))[:2]]
        present = {text for own in concepts for text in own}
        near = list(dict.fromkeys(rival for own in concepts for text in own for rival in rivals[text]))
        near = [near[place] for place in random.permutation(len(near)) if near[place] not in present][:_CONCEPTS]
        others = random.permutation(len(lessons.others))[:_OTHERS]
        vectors = _embed(network, [*paired, *near, *(lessons.others[place] for place in others)])
        drift = (1 - (vectors[len(paired) + len(near) :] * published[others]).sum(dim=1)).sum() / _OTHERS
        optimizer.step((_contrastive(vectors, len(paired)) + _HOLD * drift) / team.size, team.add_up)
        team.checkpoint(optimizer.steps, optimizer.tensors)
        progress("Training the encoder", optimizer.steps, schedule.steps)
    if team.rank:
        return ""
    network.write(scratch := artifacts.scratch())
    return artifacts.put(scratch)


def _contrastive(vectors: Tensor, paired: int) -> Tensor:
    """Each of the first rows must pick its partner (0 and 1, 2 and 3, ...) from all the others."""
    rows = torch.arange(paired, device=vectors.device)
    itself = rows[:, None] == torch.arange(len(vectors), device=vectors.device)
    return cross_entropy((vectors[:paired] @ vectors.T / _TEMPERATURE).masked_fill(itself, -torch.inf), rows ^ 1)


def _embed(network: Transformer, texts: Sequence[str]) -> Tensor:
    tokens = [torch.tensor(each.ids, device=network.model.device) for each in network.tokenizer.encode_batch(texts)]
    order, parts = torch.tensor([len(each) for each in tokens]).argsort(stable=True), []
    # Twice as fast on a processor that has these instructions, and far slower on one that has not.
    with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
        for rows in torch.split(order, _ALIKE_IN_LENGTH):
            ids = pad_sequence([tokens[row] for row in rows.tolist()], batch_first=True, padding_value=-1)
            parts.append(network.pooled(ids.clamp(min=0), (ids >= 0).long()))
    return normalize(torch.cat(parts).float()[order.argsort()])
