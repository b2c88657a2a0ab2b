"""Texts to unit vectors, with a sentence model in ONNX form."""

from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from metasift.errors import SettingsError

Vector: TypeAlias = NDArray[np.float32]

NETWORKS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
CHARACTERS_PER_TOKEN = 8  # generous; spares the tokenizer the rest of a long text
RECENT = 4096  # vectors kept, so that a label seldom embeds its message a second time


class Encoder:
    """Embeds one text at a time: a quantised network's output depends on the rest of its batch."""

    def __init__(self, model: str, tokens: int) -> None:
        try:
            import huggingface_hub  # noqa: F401
            import onnxruntime
            from tokenizers import Tokenizer, Truncation
        except ImportError as error:
            raise SettingsError(
                f"--semantic needs the 'semantic' extra of metasift, and {error.name} is missing "
                "or too old; in a checkout, run: pip install '.[semantic]'"
            ) from error
        vocabulary, network = locate(model, ("tokenizer.json",)), locate(model, NETWORKS)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        self.characters = tokens * CHARACTERS_PER_TOKEN
        self.encode = lru_cache(RECENT)(self._encode)
        try:
            tokenizer = Tokenizer.from_file(vocabulary)
            tokenizer.padding, tokenizer.truncation = None, Truncation(tokens)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
            self._inputs = [given.name for given in self._session.get_inputs()]
            self.dimensions = len(self._encode("a " * tokens))
        except Exception as error:  # neither library has a base class for its errors
            raise SettingsError(f"the semantic model '{model}' cannot be used: {error}") from error

    def _encode(self, text: str) -> Vector:
        """The mean of the tokens' vectors at unit length, rounded as a snapshot stores it."""
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
        output = self._session.run(None, {name: given[name] for name in self._inputs})[0]
        mean = output.reshape(-1, output.shape[-1]).mean(axis=0)
        unit: Vector = mean / max(np.linalg.norm(mean), 1e-12)
        return unit.astype(np.float16).astype(np.float32)


@cache
def load_encoder(model: str, tokens: int) -> Encoder:
    return Encoder(model, tokens)


def locate(model: str, names: tuple[str, ...]) -> str:
    """The first of these files that the model has. The Hub is asked only if none is cached."""
    from huggingface_hub import hf_hub_download

    if (folder := Path(model).expanduser()).is_dir():
        for name in names:
            if (folder / name).is_file():
                return str(folder / name)
        raise SettingsError(f"the folder '{model}' (semantic.model) lacks {' or '.join(names)}")
    for name in names:
        with suppress(OSError, ValueError):
            return hf_hub_download(model, name, local_files_only=True)
    causes = []
    for name in names:
        try:
            return hf_hub_download(model, name)
        except Exception as error:  # its HTTP client's errors pass through
            causes.append(str(error).partition("\n")[0])
    raise SettingsError(
        f"semantic.model '{model}' is not a folder, and its {names[0]} cannot be downloaded: "
        f"{causes[0]}"
    )
