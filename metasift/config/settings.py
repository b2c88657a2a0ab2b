"""Every setting, with its default."""

from typing import Annotated

import msgspec

from metasift.config.capacity import parse_limit
from metasift.config.fields import Fields
from metasift.config.follow import Follow
from metasift.config.http import Http
from metasift.config.kafka import Kafka
from metasift.config.limits import Limits
from metasift.config.links import Links
from metasift.config.model import Model
from metasift.config.precedents import Precedents
from metasift.config.section import Section, Share
from metasift.config.semantic import Semantic


class Retention(Section, frozen=True):
    """How long unlabelled decisions, waiting labels and dead letters stay on disk."""

    days: Annotated[float, msgspec.Meta(gt=0)] = 30.0
    decisions: Annotated[int, msgspec.Meta(ge=1, le=10**9)] = 10_000_000


class Settings(Section, frozen=True):
    state: Annotated[str, msgspec.Meta(min_length=1)] = "metasift-state"
    rules: str | None = None
    min_confidence: Share = 0.5
    coverage: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.9
    review_budget: Share = 0.05
    capacity: tuple[str, ...] = ()
    costs: dict[str, dict[str, Annotated[float, msgspec.Meta(ge=0, le=1e15)]]] = {}
    wanted: tuple[str, ...] = ()
    retrain: bool = True

    fields: Fields = Fields()
    limits: Limits = Limits()
    retention: Retention = Retention()
    model: Model = Model()
    precedents: Precedents = Precedents()
    semantic: Semantic = Semantic()
    http: Http = Http()
    kafka: Kafka = Kafka()
    follow: Follow = Follow()
    links: Links = Links()

    def __post_init__(self) -> None:
        routes = [parse_limit(text).route.casefold() for text in self.capacity]
        if len(set(routes)) < len(routes):
            raise ValueError("capacity names one route twice")
