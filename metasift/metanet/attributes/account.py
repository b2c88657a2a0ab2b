"""The models in users' own words: what they are, and what they make of one message."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasift.metanet.attributes.linear import uses_trends
from metasift.metanet.attributes.models import COLUMNS, Models
from metasift.metanet.attributes.schema import Encoded
from metasift.metanet.attributes.spellings import Spellings
from metasift.metanet.attributes.structure import TARGET
from metasift.metanet.attributes.tables import Tables
from metasift.metanet.levels.drawing import to_svg
from metasift.metanet.levels.model import Metanetwork
from metasift.metanet.network.inference import normalise
from metasift.metanet.network.node import Node
from metasift.metanet.network.variables import MISSING


@dataclass(frozen=True)
class Account:
    models: Models
    slot_names: NDArray[np.uint64]
    spellings: Spellings
    classes: Sequence[str]

    def describe(self) -> dict[str, Any]:
        described: dict[str, Any] = {"trends": [self._attribute(s) for s in self._trending()]}
        if self.models.network:
            model = self._picture
            levels = [[node.name for node in level] for level in model.levels]
            described |= {
                "control": model.control,
                "predictive": levels[0][1:],
                "context": [self._name(name) for name in self._contexts(self.models.network)],
                "arcs": [[p, node.name] for node in chain(*model.levels) for p in node.parents],
                "svg": to_svg(model, levels[0][0]),
            }
        return described

    def explain(self, row: Encoded) -> dict[str, Any]:
        """Influences are log-odds for the network's own best class over its next."""
        schema = self.models.schema
        scores = np.concatenate(self.models.run(row, len(self.classes)), axis=1)[0]
        explained: dict[str, Any] = {"opinions": {}}
        for name, ratios in zip(COLUMNS, scores[:, schema.classes], strict=True):
            if ratios.any():
                chances = normalise((ratios + schema.priors)[None])[0]
                best = self.classes[schema.classes[chances.argmax()]]
                explained["opinions"][name] = {"label": best, "probability": _round(chances.max())}
        explained["trends"] = [
            {"name": self._attribute(slot), "departure": _round(np.sinh(departure))}
            for slot in self._trending()
            if (departure := row.departures[0, slot, -1])
        ]
        if self.models.network:
            explained |= self._through_levels(self.models.network, row)
        return explained if explained["opinions"] else {}

    def _through_levels(self, tables: Tables, row: Encoded) -> dict[str, Any]:
        network, codes = tables.network(), row.codes[0]
        given = {
            name: network.nodes[name].states[codes[column]]
            for name, column in tables.columns.items()
            if codes[column] != MISSING
        }

        def likeliest(name: str) -> tuple[str, float]:
            posterior = network.query(name, given)
            state = max(posterior, key=posterior.__getitem__)
            return self._state(network.nodes[name], state), _round(posterior[state])

        # Row 0 has all the evidence, and each later row lacks one attribute.
        rows = np.full((len(network.nodes), len(given) + 1), MISSING, np.int32)
        for place, name in enumerate(given, 1):
            rows[network.position(name)] = codes[tables.columns[name]]
            rows[network.position(name), place] = MISSING
        joints = network.log_joints(network.position(TARGET), rows)
        second, best = np.argsort(joints[0])[-2:]
        odds = joints[:, best] - joints[:, second]
        influences = [
            {"name": self._name(name), "state": likeliest(name)[0], "influence": _round(gain)}
            for name, gain in zip(given, odds[0] - odds[1:], strict=True)
        ]
        return {
            "label": self.classes[self.models.schema.classes[best]],
            "attributes": sorted(influences, key=lambda entry: -abs(float(entry["influence"]))),
            "context": [
                {
                    "name": self._name(n),
                    "state": state,
                    "probability": p,
                    "inferred": n not in given,
                }
                for n in self._contexts(tables)
                for state, p in [likeliest(n)]
            ],
            "tables": [
                {"name": self._name(node), "state": state, "probability": p}
                for selector, node in tables.model.selections
                for state, p in [likeliest(selector)]
            ],
            "relevance": [
                {
                    "name": self._name(child if parent == TARGET else parent),
                    "psi": _round(np.dot(list(network.query(link.by, given).values()), link.psi)),
                }
                for (parent, child), link in tables.model.gated.items()
            ],
        }

    def _contexts(self, tables: Tables) -> list[str]:
        return [name for name in tables.columns if tables.model.level_of[name]]

    def _trending(self) -> list[int]:
        numeric = self.models.numeric
        return list(numeric[0].trending) if numeric and uses_trends(numeric[0]) else []

    def _attribute(self, slot: int) -> str:
        return self.spellings.texts[int(self.slot_names[slot])]

    def _name(self, name: str) -> str:
        return re.sub(
            r"#(\d+)", lambda m: self._attribute(int(m[1])), name.replace(TARGET, "label")
        )

    def _state(self, node: Node, state: str) -> str:
        if node.name == TARGET:
            return self.classes[int(state)]
        return self.spellings.value(state) if node.name[0] == "#" else state

    @cached_property
    def _picture(self) -> Metanetwork:
        """The model under readable names, with the label first."""
        assert self.models.network
        model = self.models.network.model
        names = dict(zip(model.level_of, _distinct(map(self._name, model.level_of)), strict=True))
        levels = [
            [
                Node(
                    names[node.name],
                    _distinct(self._state(node, state) for state in node.states),
                    node.table,
                    [names[parent] for parent in node.parents],
                )
                for node in sorted(level, key=lambda node: node.name != TARGET)
            ]
            for level in model.levels
        ]
        links = [
            replace(r, node=names[r.node], by=names[r.by], children=[names[c] for c in r.children])
            for r in model.relevance
        ]
        return Metanetwork(levels, links)


def _distinct(texts: Iterable[str]) -> list[str]:
    """The texts, with spaces added to those that repeat."""
    found: list[str] = []
    for text in texts:
        while text in found:
            text += " "
        found.append(text)
    return found


def _round(number: Any) -> float:
    return round(float(number), 3)
