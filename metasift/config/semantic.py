"""Sentence vectors as further evidence."""

from typing import Annotated

import msgspec

from metasift.config.section import Count, Section, Share


class Semantic(Section, frozen=True):
    enabled: bool = False
    model: str = "Xenova/all-MiniLM-L6-v2"  # a folder, or a name on the Hugging Face Hub
    tokens: Annotated[int, msgspec.Meta(ge=8, le=512)] = 48  # read from the start of each text
    budget: Share = 0.25  # of decisions that may be embedded in the long run
    reserve: Count = 20_000  # embeddings that may be spent ahead of the budget
    time_share: Share = 0.25  # of the daemon's time that embedding may take
    capacity: Annotated[int, msgspec.Meta(ge=1, le=1_000_000)] = 10_000  # labelled vectors
