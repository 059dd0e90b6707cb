"""Text embeddings from a Hugging Face model, by name or folder."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from plait.adapters.embedding_cache import EmbeddingCache
from plait.domain.encoding import Vectors
from plait.domain.errors import InputError
from plait.domain.progress import Progress, silent

# The same weights twice: onnxruntime is twice as fast as torch on a CPU, and torch drives a GPU.
_CPU_MODEL = "Xenova/all-MiniLM-L6-v2"
_GPU_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_ONNX_FILE = "onnx/model.onnx"
_SETTINGS = ["*config.json", "tokenizer.json", "vocab.*", "merges.txt", "special_tokens_map.json"]
_MAX_TOKENS = 96  # a label's subject comes first; the rest of a long one is instructions

_Forward = Callable[[NDArray[np.int64]], Vectors]


class Encoder:
    """Encodes each distinct text once. Weights are loaded only when the cache lacks a text."""

    def __init__(self, model: str | None = None, progress: Progress = silent) -> None:
        self._model = model
        self._progress = progress

    def __call__(self, texts: Sequence[str]) -> Vectors:
        distinct = [text for text in dict.fromkeys(texts) if text] or ["variable"]  # a row to learn the width from
        vectors = self._cache.get(distinct)
        if new := [text for text in distinct if text not in vectors]:
            encoded = dict(self._encode(new))
            self._cache.put(encoded)
            vectors |= encoded
        vectors[""] = np.zeros_like(vectors[distinct[0]])
        return np.array([vectors[text] for text in texts], dtype=np.float32).reshape(len(texts), len(vectors[""]))

    @cached_property
    def _weights(self) -> Path:
        name = self._model or (_GPU_MODEL if _has_gpu() else _CPU_MODEL)
        if Path(name).is_dir():
            if weights := _find_weights(Path(name)):
                return weights
            raise InputError(f"{name}: a model folder needs model.safetensors or {_ONNX_FILE}, and a tokenizer.")
        return _download(name)

    @property
    def _folder(self) -> Path:
        return self._weights.parent.parent if self._weights.suffix == ".onnx" else self._weights.parent

    @cached_property
    def _cache(self) -> EmbeddingCache:
        stat = self._weights.stat()
        identity = f"{self._weights.resolve()} {stat.st_size} {stat.st_mtime_ns} {_MAX_TOKENS}"
        return EmbeddingCache(hashlib.sha256(identity.encode()).hexdigest()[:16])

    def _encode(self, texts: list[str]) -> Iterator[tuple[str, Vectors]]:
        load = _load_onnx if self._weights.suffix == ".onnx" else _load_torch
        try:
            tokens, forward, batch_tokens = load(self._folder, texts)
        except Exception as error:  # each backend has its own classes for a broken model
            raise InputError(f"{self._folder}: the model cannot be loaded: {error}") from None
        pooling = self._folder / "1_Pooling" / "config.json"
        first_token = pooling.exists() and json.loads(pooling.read_text()).get("pooling_mode_cls_token", False)
        done = 0
        # Batches of one length need no padding, which would be half of the work.
        by_length = sorted(range(len(texts)), key=lambda row: len(tokens[row]))
        for length, group in groupby(by_length, key=lambda row: len(tokens[row])):
            rows, size = list(group), max(1, batch_tokens // length)
            for start in range(0, len(rows), size):
                batch = rows[start : start + size]
                states = forward(np.array([tokens[row] for row in batch], dtype=np.int64))
                pooled = states[:, 0] if first_token else states.mean(axis=1)
                pooled = pooled / np.linalg.norm(pooled, axis=1, keepdims=True)
                yield from zip((texts[row] for row in batch), pooled, strict=True)
                done += len(batch)
                self._progress("Encoding text", done, len(texts))


def _has_gpu() -> bool:
    from ctypes import CDLL

    try:  # importing torch only to ask would cost seconds
        CDLL("libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


def _find_weights(folder: Path) -> Path | None:
    # No .bin: those are pickles.
    return next((path for path in (folder / "model.safetensors", folder / _ONNX_FILE) if path.exists()), None)


def _download(name: str) -> Path:
    from huggingface_hub import constants, logging, snapshot_download, try_to_load_from_cache
    from huggingface_hub.utils.tqdm import disable_progress_bars

    constants.HF_HUB_DISABLE_TELEMETRY = True
    disable_progress_bars()
    logging.set_verbosity_error()
    files = ("model.safetensors", _ONNX_FILE)
    try:
        for file in files:  # a model already here is used without asking the hub
            if isinstance(cached := try_to_load_from_cache(name, file), str):
                return Path(cached)
        snapshot_download(name, allow_patterns=_SETTINGS)  # first, so that cached weights imply a whole model
        for file in files:
            if weights := _find_weights(Path(snapshot_download(name, allow_patterns=file))):
                return weights
    except Exception as error:  # the hub client raises its own, its HTTP library's and the system's
        raise InputError(
            f"The model {name} could not be downloaded ({type(error).__name__}). Check the name, or copy the "
            "model's folder from a machine that reaches huggingface.co and pass it as --encoder FOLDER."
        ) from None
    raise InputError(f"The model {name} has neither model.safetensors nor {_ONNX_FILE}.")


def _load_onnx(folder: Path, texts: list[str]) -> tuple[list[list[int]], _Forward, int]:
    import onnxruntime
    from tokenizers import Tokenizer

    onnxruntime.disable_telemetry_events()
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MAX_TOKENS)
    options = onnxruntime.SessionOptions()
    # Threads that spin while they wait are many times slower on a machine that has other work.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(str(folder / _ONNX_FILE), options, providers=["CPUExecutionProvider"])

    def forward(ids: NDArray[np.int64]) -> Vectors:
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return np.asarray(session.run(None, {each.name: inputs[each.name] for each in session.get_inputs()})[0])

    return [encoding.ids for encoding in tokenizer.encode_batch(texts)], forward, 512


def _load_torch(folder: Path, texts: list[str]) -> tuple[list[list[int]], _Forward, int]:
    import torch
    from transformers import AutoModel, AutoTokenizer, logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    device = "cuda" if _has_gpu() else "cpu"
    model = AutoModel.from_pretrained(folder, use_safetensors=True, trust_remote_code=False).to(device).eval()
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)

    @torch.inference_mode()
    def forward(ids: NDArray[np.int64]) -> Vectors:
        return np.asarray(model(torch.from_numpy(ids).to(device)).last_hidden_state.float().cpu())

    tokens = tokenizer(texts, truncation=True, max_length=_MAX_TOKENS)["input_ids"]
    return tokens, forward, 32_768 if device == "cuda" else 1024
