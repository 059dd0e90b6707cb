"""A transformer in torch, with its tokenizer. One that Plait trained is a single safetensors file."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from torch import Tensor
from transformers import AutoConfig, AutoModel, AutoTokenizer, logging

logging.disable_progress_bar()
logging.set_verbosity_error()


@dataclass(frozen=True)
class Transformer:
    model: Any
    tokenizer: Tokenizer
    first_token: bool  # whether that stands for the text, and not the mean of all

    @classmethod
    def pretrained(cls, folder: Path, *, first_token: bool) -> "Transformer":
        model = AutoModel.from_pretrained(folder, use_safetensors=True, trust_remote_code=False, dtype=torch.float32)
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False).backend_tokenizer
        return cls(model.eval(), tokenizer, first_token)

    @classmethod
    def read(cls, path: Path) -> "Transformer":
        with safe_open(path, "pt") as file:
            config, tokenizer, first_token = json.loads(file.metadata()["plait"])
        model = AutoModel.from_config(AutoConfig.for_model(**config), trust_remote_code=False, dtype=torch.float32)
        model.load_state_dict(load_file(path))
        return cls(model.eval(), Tokenizer.from_str(tokenizer), first_token)

    def write(self, path: Path) -> None:
        """In half precision, which halves the file and moves no cosine by a thousandth."""
        weights = {
            name: (each.half() if each.is_floating_point() else each).cpu().contiguous()
            for name, each in self.model.state_dict().items()
        }
        # One entry, since several are written in no fixed order, and equal weights should give an equal digest.
        about = [self.model.config.to_diff_dict(), self.tokenizer.to_str(), self.first_token]
        save_file(weights, path, {"plait": json.dumps(about)})

    def pooled(self, ids: Tensor, mask: Tensor | None = None) -> Tensor:
        """A vector, not yet of unit length, for each row of tokens. `mask` is 0 where a row is padded."""
        states: Tensor = self.model(ids, attention_mask=mask).last_hidden_state
        if self.first_token:
            return states[:, 0]
        return (states if mask is None else states * mask[..., None]).sum(dim=1)
