"""Kernels keep their state in named tuples of arrays; snapshots keep it in flat dicts."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inlined
from metasift.metanet.tape import State


def named(bundle: Any, prefix: str) -> Iterator[tuple[str, NDArray[Any]]]:
    return ((f"{prefix}.{name}", array) for name, array in bundle._asdict().items())


def saved(bundle: Any, prefix: str) -> State:
    """Copies of a named tuple's arrays, each under `prefix.field`."""
    return {name: array.copy() for name, array in named(bundle, prefix)}


def refill(bundle: Any, prefix: str, state: Mapping[str, NDArray[Any]]) -> None:
    """Copy saved arrays into a fresh named tuple, as far as their shapes overlap."""
    for name, array in named(bundle, prefix):
        overlap = tuple(map(slice, map(min, array.shape, state[name].shape)))
        array[overlap] = state[name][overlap]


def prefixed(state: State, prefix: str) -> State:
    return {f"{prefix}.{name}": array for name, array in state.items()}


def within(state: Mapping[str, NDArray[Any]], prefix: str) -> State:
    """The inverse of `prefixed`."""
    start = f"{prefix}."
    return {name[len(start) :]: array for name, array in state.items() if name.startswith(start)}


def text_array(text: bytes) -> NDArray[np.uint8]:
    return np.frombuffer(text, np.uint8)


@inlined
def copy(source: NDArray[Any], target: NDArray[Any], count: int) -> None:
    for index in range(np.uint64(count)):
        target[index] = source[index]


@inlined
def clear(target: NDArray[Any], count: int) -> None:
    for index in range(np.uint64(count)):
        target[index] = 0


@inlined
def sum_over(values: NDArray[Any], count: int) -> float:
    total = 0.0
    for index in range(np.uint64(count)):
        total += values[index]
    return total
