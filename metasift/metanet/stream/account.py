"""The network in words: what spoke for a decision, and what it has learned."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from metasift.messages.attributes import entries, spelling
from metasift.messages.features import WORD, Features, featurize, text_of, token_span
from metasift.messages.types import Message
from metasift.messages.unicode import normalize
from metasift.metanet.stream.blend import Vector
from metasift.metanet.stream.contexts import z_score
from metasift.metanet.stream.deciding import LIFT, LIKELIHOOD, RELEVANCE
from metasift.metanet.stream.network import SCALE
from metasift.metanet.stream.rows import CELL, REGIMES, cells_by_row, focus_of, vague_from
from metasift.metanet.stream.source import TokenNetwork
from metasift.metanet.stream.table import CELLS, KEYS, rows_of
from metasift.metanet.stream.tables import BETA
from metasift.metanet.stream.terms import EMPHASIS, GROUPS, PLAIN, crossed
from metasift.metanet.tape import Tape

SHOWN_VALUES, SHOWN_WORDS, READ_CHARACTERS = 6, 10, 600
COMMON = 0.2  # of all labels


def influences(
    network: TokenNetwork, weights: Vector, number: int, pair: Sequence[int], classes: int
) -> Vector:
    """What each term of the message last consulted adds to the log-odds of a pair of classes."""
    net = network.net
    terms, regimes = net.work.terms, net.regimes
    places = np.flatnonzero(regimes.pool["number"] == number)
    place = places[0] if len(places) else regimes.status["active"][0]
    sizes = np.diff(terms.bounds)
    groups = np.repeat(np.arange(GROUPS), sizes)
    rows = rows_of(net.table, terms.keys[: len(groups)])
    (cells, owners), totals = cells_by_row(net.table, rows), rows["total"]
    labels, holders = np.divmod(cells["item"], REGIMES)
    mix = regimes.mix[place] / max(regimes.mix[place, place], 1.0)
    values, scores = net.work.norm[SCALE] * EMPHASIS[groups] * focus_of(rows), []
    for label in pair:
        mine = labels == label
        weight = np.bincount(owners, mine * mix[holders] * cells["weight"], len(rows))
        count = np.bincount(owners, mine * (holders == place) * cells["count"], len(rows))
        rate = np.maximum(totals, 1) / (regimes.pool["labels"].sum() + 1)
        likelihood = np.log((count / rate + BETA) / (regimes.counts[label, place] + BETA))
        lift = np.log1p(count * net.work.reading.rarities[place, label])
        tables = (
            weights[LIKELIHOOD + groups] * likelihood * (totals > 0) + weights[LIFT + groups] * lift
        )
        scores.append(weights[RELEVANCE] * values * weight + tables / np.sqrt(sizes[groups]))
    gaps: Vector = (scores[0] - scores[1]) * (rows["mixed"] < vague_from(classes))
    return gaps


def explain(
    network: TokenNetwork, tape: Tape, weights: Vector, regime: int, pair: Sequence[int]
) -> dict[str, Any]:
    """The words and attributes of a tape's one message, each with its influence as of now."""
    if len(pair) < 2:
        return {"words": [], "attributes": []}
    network.run(tape)
    gaps, bounds = (
        influences(network, weights, regime, pair, len(tape.classes)),
        network.net.work.terms.bounds,
    )
    features, message = tape.features, tape.messages[0]
    by_token = gaps[: bounds[PLAIN]]
    for group in range(PLAIN, GROUPS):
        by_token[: bounds[group + 1] - bounds[group]] += gaps[bounds[group] : bounds[group + 1]]
    words, text = features.words, normalize(text_of(message))
    named = entries(message.attributes)
    by_word, by_entry = np.zeros(len(words.hashes)), np.zeros(len(named))
    for index, gap in enumerate(by_token.tolist()):
        if span := token_span(features, 0, index):
            first, end = np.searchsorted(words.begins, span)
            by_word[first:end] += gap / (end - first)
        elif index < features.bounds[0, WORD]:
            by_entry[features.origins[index]] += gap
    return {
        "words": [
            {"word": text[start:end], "start": start, "end": end, "influence": influence}
            for start, end, influence in zip(
                words.begins.tolist(), words.ends.tolist(), by_word.round(3).tolist(), strict=True
            )
            if influence
        ],
        "attributes": [
            {"name": name, "value": value, "influence": influence}
            for (name, value), influence in zip(named, by_entry.round(3).tolist(), strict=True)
        ],
    }


def relevance_by_context(
    network: TokenNetwork, examples: Sequence[Message], classes: Sequence[str]
) -> list[dict[str, Any]]:
    """For the commonest context values of these messages, the words that mean most there."""
    net, found = network.net, []
    for attribute in network.context_names():
        texts: dict[str, list[str]] = defaultdict(list)
        for message in examples:
            for name, value in entries(message.attributes):
                if name.casefold() == attribute:
                    texts[spelling(value)].append(text_of(message)[:READ_CHARACTERS])
        for value in sorted(texts, key=lambda each: -len(texts[each]))[:SHOWN_VALUES]:
            messages = [Message("", text, {attribute: value}) for text in set(texts[value])]
            features = featurize(sorted(messages, key=lambda message: message.text))
            own = np.flatnonzero(features.kinds == WORD)
            own = own[np.unique(features.tokens[own], return_index=True)[1]]
            keys = crossed(features.tokens[own], features.tokens[0])
            cells, owners = cells_by_row(net.table, rows_of(net.table, keys))
            weights = cells["weight"] * (cells["item"] % REGIMES == net.regimes.status["active"])
            # A word that every message has only stands in for the context's class shares.
            totals = rows_of(net.table, features.tokens[own])["total"]
            weights *= totals[owners] < COMMON * net.regimes.pool["labels"].sum()
            words = []
            for best in np.argsort(-weights)[:SHOWN_WORDS]:
                index = own[owners[best]]
                row = int(np.searchsorted(features.starts, index, "right")) - 1
                if weights[best] > 0:
                    label = classes[cells["item"][best] // REGIMES]
                    words.append(
                        {
                            "word": word_of(features, row, index),
                            "label": label,
                            "weight": round(float(weights[best]), 3),
                        }
                    )
            labels = int(rows_of(net.table, features.tokens[:1])["total"][0])
            found.append({"attribute": attribute, "value": value, "labels": labels, "words": words})
    return found


def word_of(features: Features, row: int, index: int) -> str:
    words = features.words
    word = words.starts[row] + int(features.origins[index])
    return "".join(map(chr, words.codes[words.begins[word] : words.ends[word]])).casefold()


def describe(network: TokenNetwork) -> dict[str, Any]:
    net, active = network.net, network.context_names()
    scores = {
        name: z_score(net.contexts, np.uint64(code)) for code, name in network.spellings.items()
    }
    scores = dict.fromkeys(active, 0.0) | scores
    pool, in_force = net.regimes.pool, net.regimes.pool["number"][net.regimes.status["active"][0]]
    size = net.table.slots.nbytes + net.table.used[CELLS] * CELL.itemsize
    return {
        "contexts": [
            {"attribute": name, "active": name in active, "score": round(scores[name], 2)}
            for name in sorted(scores, key=lambda name: (name not in active, -scores[name]))
        ],
        "regimes": [
            {
                "number": int(regime["number"]),
                "labels": int(pool["labels"][pool["number"] == regime["number"]].sum()),
                "visits": int(regime["visits"]),
                "active": bool(regime["number"] == in_force),
                "suspicion": round(float(regime["suspicion"]), 2),
            }
            for regime in np.sort(pool[pool["visits"] > 0], order="number")
        ],
        "table": {
            "terms": int(net.table.used[KEYS]),
            "megabytes": round(float(size) / 2**20, 2),
            "limit": network.settings.megabytes,
        },
    }
