"""How past cases are compared and how many stay in memory."""

from typing import Annotated, Literal, TypeAlias

import msgspec

from metasift.config.section import Section

Measure: TypeAlias = Literal[
    "weighted", "euclidean", "manhattan", "hamming", "rogers-tanimoto", "mahalanobis", "zhuravlev"
]
Amount: TypeAlias = Annotated[float, msgspec.Meta(ge=0, le=1e300)]


class Precedents(Section, frozen=True):
    capacity: Annotated[int, msgspec.Meta(ge=1, le=5_000_000)] = 20_000  # distinct messages
    neighbours: Annotated[int, msgspec.Meta(ge=1, le=100)] = 10  # how many vote
    measure: Measure = "weighted"
    weights: dict[str, Amount] = {}  # by attribute name, or "text"
    tolerances: dict[str, Amount] = {}  # for "zhuravlev", in the attribute's own unit
