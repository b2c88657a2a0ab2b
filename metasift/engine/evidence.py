"""Every source of evidence, and how far each is trusted before any label."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasift.cbr.source import PrecedentSource
from metasift.config.settings import Settings
from metasift.engine.parts import Stateful
from metasift.metanet.experts.source import Experts
from metasift.metanet.stream.fusion import Column
from metasift.metanet.stream.network import Findings
from metasift.metanet.stream.recent import Recent
from metasift.metanet.stream.source import TokenNetwork
from metasift.metanet.stream.tuning import T
from metasift.metanet.tape import DECIDE, Source, Tape

EXTRA: list[tuple[type[Source], float, float]] = []  # for experiments: (source, weight, spread)


class Evidence:
    def __init__(self, settings: Settings) -> None:
        self.network = TokenNetwork(settings.model, settings.limits.classes)
        self.recent = Recent()
        self.precedents = PrecedentSource(settings.precedents)
        self.experts = Experts(text_fields=settings.fields.text)
        self.semantic: Any = None
        self.extra = [make() for make, _, _ in EXTRA]
        v = float(T["fvar"][0]) ** 0.5
        self.columns = [
            Column("relevance", "relevance", 0.9, 2 * v),
            *(
                Column(
                    name,
                    "relevance" if name.startswith("rel") else "tables",
                    0.0,
                    v if name.startswith("rel") else v / 2,
                )
                for name in self.network.columns[1:]
            ),
            *(Column(name, "recent labels", 0.0, v) for name in self.recent.columns),
            *(Column(name, "precedents", 0.3, v) for name in self.precedents.columns),
            *(Column(name, "rules", 1.0, 0.15, 0.3) for name in self.experts.columns),
            *(
                Column(name, "attributes", weight, spread)
                for source, (_, weight, spread) in zip(self.extra, EXTRA)
                for name in source.columns
            ),
        ]
        self.optional: list[Column] = []

    def gather(self, tape: Tape) -> tuple[NDArray[np.float32], Findings]:
        """Play a tape to every source, and stack their scores as (rows, columns, classes)."""
        found = self.network.run(tape)
        doubt = np.zeros(len(tape.keys), np.float32)
        deciding = tape.ops == DECIDE
        doubt[tape.rows[deciding]] = 1 - found.guesses.max(axis=1)[deciding]
        blocks = [
            (self.network, found.scores),
            (self.recent, self.recent.run(tape, found)),
            (self.precedents, self.precedents.run(tape, found.regimes, doubt)),
            (self.experts, self.experts.run(tape)),
            *((source, source.run(tape)) for source in self.extra),
        ]
        columns = len(self.columns) + len(self.optional)
        scores, start = np.zeros((len(tape.keys), columns, len(tape.classes)), np.float32), 0
        for source, block in blocks:
            end = start + len(source.columns)
            if block is not None:
                scores[:, start:end] = block
            start = end
        return scores, found

    def parts(self) -> dict[str, Stateful]:
        return {
            "network": self.network,
            "recent": self.recent,
            "precedents": self.precedents,
            "experts": self.experts,
        }
