"""Texts to unit vectors, with a sentence model in ONNX form."""

from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from metasift.cbr.semantic.layers import with_inner_outputs
from metasift.cbr.semantic.tidy import tidy
from metasift.errors import SettingsError

Vector: TypeAlias = NDArray[np.float32]

NETWORKS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
WEIGHTS_FOLDER = "session.model_external_initializers_file_folder_path"
TOPIC, MANNER = 0, 1  # the rows of an embedding
CHARACTERS_PER_TOKEN = 16  # leaves room for markup; spares the tokenizer the rest of a long text
LEAD, LEAD_WEIGHT = 12, 0.4  # the first tokens, which often hold a title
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
        options.add_session_config_entry(WEIGHTS_FOLDER, str(Path(network).parent))
        self.characters = tokens * CHARACTERS_PER_TOKEN
        self._recall = lru_cache(RECENT)(self._encode)
        try:
            tokenizer = Tokenizer.from_file(vocabulary)
            tokenizer.padding, tokenizer.truncation = None, Truncation(tokens)
            self._tokenizer = tokenizer.compile()
            graph, inner = with_inner_outputs(Path(network).read_bytes())
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
            self._outputs = [self._session.get_outputs()[0].name, *inner]
            self._inputs = [given.name for given in self._session.get_inputs()]
            self.dimensions = len(self._encode("a " * tokens)[TOPIC])
        except Exception as error:  # neither library has a base class for its errors
            raise SettingsError(f"the semantic model '{model}' cannot be used: {error}") from error

    def encode(self, text: str) -> Vector:
        """Two unit vectors, rounded as a snapshot stores them.

        TOPIC is the mean of the tokens in the last layer, which was trained to keep what a text
        is about. Inner layers also keep how it is put: as a question, a complaint or an offer.
        MANNER is their mean over all tokens, plus LEAD_WEIGHT times that over the first LEAD.
        """
        return self._recall(tidy(text[: self.characters]))

    def _encode(self, text: str) -> Vector:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
        outputs = self._session.run(self._outputs, {name: given[name] for name in self._inputs})
        last, *inner = (output.reshape(-1, output.shape[-1]) for output in outputs)
        states = np.sum(inner or [last], axis=0)
        manner = states.mean(axis=0) + LEAD_WEIGHT * states[:LEAD].mean(axis=0)
        return unit(np.array([last.mean(axis=0), manner])).astype(np.float16).astype(np.float32)


def unit(vectors: NDArray[Any]) -> NDArray[Any]:
    """Each at length 1, or 0 if it has next to none."""
    scaled: NDArray[Any] = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6)
    return scaled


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
