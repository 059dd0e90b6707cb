"""Text embeddings from a Hugging Face model, by name or folder, or from one that a project trained."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from plait.adapters.embedding_cache import Cache, EmbeddingCache
from plait.domain.encoding import Vectors
from plait.domain.errors import InputError
from plait.domain.link_options import DEFAULT_ENCODER, PRESETS, TUNED
from plait.domain.progress import Progress, silent
from plait.stages.artifacts import Artifacts

if TYPE_CHECKING:
    from tokenizers import Tokenizer

    from plait.adapters.transformer import Transformer

# The same weights twice: onnxruntime is twice as fast as torch on a CPU, and torch drives a GPU.
_CPU_MODEL = "Xenova/all-MiniLM-L6-v2"
_GPU_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_ONNX_FILE = "onnx/model.onnx"
_WEIGHTS = "model.safetensors"
_NO_PICKLES = (
    "Plait never loads pickled weights (pytorch_model.bin), since loading them can run code. If you trust the model, "
    "convert it once with transformers, by AutoModel and AutoTokenizer .from_pretrained(NAME).save_pretrained(FOLDER), "
    "and pass --encoder FOLDER."
)
_SETTINGS = ["*config.json", "tokenizer.json", "vocab.*", "merges.txt", "special_tokens_map.json"]
_MAX_TOKENS = 96  # a label's subject comes first; the rest of a long one is instructions

_Forward = Callable[[NDArray[np.int64]], Vectors]


def model_names(given: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None) -> list[str]:
    """Encoders as a project remembers them: a folder by its whole path."""
    names = [os.fspath(name) for name in ([given] if isinstance(given, str | os.PathLike) else given or ())]
    reserved = ("", DEFAULT_ENCODER, *PRESETS)
    return [str(Path(name).resolve()) if name not in reserved and Path(name).is_dir() else name for name in names]


def trainable(model: str | None) -> "Transformer":
    weights = _locate(model or _GPU_MODEL)
    if weights.suffix == ".onnx":
        raise InputError(f"The model {model} has only ONNX weights, which cannot be trained. It needs {_WEIGHTS}.")
    try:
        return _transformer(weights)
    except Exception as error:  # each library has its own classes for a broken model
        raise InputError(f"{weights.parent}: the model cannot be loaded: {error}") from None


class Encoder:
    """Encodes each distinct text once. Weights are loaded only when the cache lacks a text."""

    def __init__(
        self, model: str | None = None, progress: Progress = silent, artifacts: Artifacts | None = None
    ) -> None:
        """`artifacts` are the project's, and hold the models that it trained."""
        self._model = model
        self._artifacts = artifacts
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

    def uncached(self, texts: Sequence[str]) -> Vectors:
        """For patients' text, of which the cache must learn nothing: it outlives the project, and others share it."""
        vectors = dict(self._encode(list(dict.fromkeys(texts))))
        return np.array([vectors[text] for text in texts], dtype=np.float32)

    @cached_property
    def _weights(self) -> Path:
        if self._digest and self._artifacts:
            return self._artifacts.path(self._digest)
        return _locate(self._model or (_GPU_MODEL if _has_gpu() else _CPU_MODEL))

    @property
    def _digest(self) -> str:
        match = re.fullmatch(TUNED + "([0-9a-f]{64})", self._model or "")
        return match[1] if match else ""

    @cached_property
    def _cache(self) -> Cache:
        stat = self._weights.stat()
        identity = self._digest or f"{self._weights.resolve()} {stat.st_size} {stat.st_mtime_ns}"
        return self._cache_for(hashlib.sha256(f"{identity} {_MAX_TOKENS}".encode()).hexdigest()[:16])

    def _cache_for(self, identity: str) -> Cache:
        return EmbeddingCache(identity)

    def _encode(self, texts: list[str]) -> Iterator[tuple[str, Vectors]]:
        weights = self._weights
        try:
            tokenizer, forward, batch_tokens = (_load_onnx if weights.suffix == ".onnx" else _load_torch)(weights)
        except Exception as error:  # each backend has its own classes for a broken model
            raise InputError(f"{weights}: the model cannot be loaded: {error}") from None
        tokens = [encoding.ids for encoding in tokenizer.encode_batch(texts)]
        done = 0
        # Batches of one length need no padding, which would be half of the work.
        by_length = sorted(range(len(texts)), key=lambda row: len(tokens[row]))
        for length, group in groupby(by_length, key=lambda row: len(tokens[row])):
            rows, size = list(group), max(1, batch_tokens // length)
            for start in range(0, len(rows), size):
                batch = rows[start : start + size]
                pooled = forward(np.array([tokens[row] for row in batch], dtype=np.int64))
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


def _locate(name: str) -> Path:
    if not Path(name).is_dir():
        return _download(name)
    if weights := _find_weights(Path(name)):
        return weights
    raise InputError(f"{name}: a model folder needs {_WEIGHTS} or {_ONNX_FILE}, and a tokenizer. {_NO_PICKLES}")


def _find_weights(folder: Path) -> Path | None:
    # No .bin: those are pickles.
    return next((path for path in (folder / _WEIGHTS, folder / _ONNX_FILE) if path.exists()), None)


def _download(name: str) -> Path:
    from huggingface_hub import constants, logging, snapshot_download, try_to_load_from_cache
    from huggingface_hub.utils.tqdm import disable_progress_bars

    constants.HF_HUB_DISABLE_TELEMETRY = True
    disable_progress_bars()
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    files = (_WEIGHTS, _ONNX_FILE)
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
    raise InputError(f"The model {name} has neither {_WEIGHTS} nor {_ONNX_FILE}. {_NO_PICKLES}")


def _pools_first_token(folder: Path) -> bool:
    pooling = folder / "1_Pooling" / "config.json"
    return pooling.exists() and bool(json.loads(pooling.read_text()).get("pooling_mode_cls_token"))


def _unpadded(tokenizer: "Tokenizer") -> "Tokenizer":
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MAX_TOKENS)
    return tokenizer


def _load_onnx(weights: Path) -> tuple["Tokenizer", _Forward, int]:
    import onnxruntime
    from tokenizers import Tokenizer

    onnxruntime.disable_telemetry_events()
    folder = weights.parent.parent
    first_token, options = _pools_first_token(folder), onnxruntime.SessionOptions()
    # Threads that spin while they wait are many times slower on a machine that has other work.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])

    def forward(ids: NDArray[np.int64]) -> Vectors:
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = session.run(None, {each.name: inputs[each.name] for each in session.get_inputs()})[0]
        return np.asarray(states[:, 0] if first_token else states.mean(axis=1))

    return _unpadded(Tokenizer.from_file(str(folder / "tokenizer.json"))), forward, 512


def _transformer(weights: Path) -> "Transformer":
    from plait.adapters.transformer import Transformer

    if weights.name == _WEIGHTS:
        loaded = Transformer.pretrained(weights.parent, first_token=_pools_first_token(weights.parent))
    else:
        loaded = Transformer.read(weights)
    _unpadded(loaded.tokenizer)
    return loaded


def _load_torch(weights: Path) -> tuple["Tokenizer", _Forward, int]:
    import torch

    device, loaded = "cuda" if _has_gpu() else "cpu", _transformer(weights)
    loaded.model.to(device)

    @torch.inference_mode()
    def forward(ids: NDArray[np.int64]) -> Vectors:
        return np.asarray(loaded.pooled(torch.from_numpy(ids).to(device)).cpu())

    return loaded.tokenizer, forward, 32_768 if device == "cuda" else 1024
