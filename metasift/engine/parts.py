"""Gathers the arrays of several parts into one snapshot, and hands them back."""

from collections.abc import Mapping
from typing import Any, Protocol, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from metasift.metanet.tape import State

T = TypeVar("T")


class Stateful(Protocol):
    def state(self) -> State: ...
    def restore(self, state: State) -> None: ...


def gather(parts: Mapping[str, Stateful]) -> State:
    return {f"{name}/{k}": v for name, part in parts.items() for k, v in part.state().items()}


def scatter(state: State, parts: Mapping[str, Stateful]) -> None:
    """A part that the snapshot knows nothing of, such as a new limit, stays as it is."""
    for name, part in parts.items():
        prefix = f"{name}/"
        if own := {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)}:
            part.restore(own)


def to_json(value: Any) -> NDArray[np.uint8]:
    return np.frombuffer(msgspec.json.encode(value), np.uint8)


def from_json(array: NDArray[Any], kind: type[T]) -> T:
    return msgspec.json.decode(array.tobytes(), type=kind)
