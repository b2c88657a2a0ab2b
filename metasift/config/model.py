"""The size of the classifier, and what it may treat as context."""

from typing import Annotated

import msgspec

from metasift.config.section import Section

CONTEXTS = 3  # attributes that act as context at one time


class Model(Section, frozen=True):
    context: Annotated[tuple[str, ...], msgspec.Meta(max_length=CONTEXTS)] | None = None
    regimes: bool = True
    megabytes: Annotated[int, msgspec.Meta(ge=1, le=16384)] = 48
