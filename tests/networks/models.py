"""Small models with known answers."""

import numpy as np

from metasift.networks import Metanetwork, Network, Node, Relevance

ASIA_ORDER = ["smoke", "lung", "tub", "either", "asia", "xray", "bronc", "dysp"]


def binary(name, ones, parents=(), states=("0", "1")):
    """A node given by the probability of its second state."""
    ones = np.array(ones, float)
    return Node(name, states, np.stack([1 - ones, ones], axis=-1), parents)


def asia():
    """Lauritzen and Spiegelhalter's chest clinic."""
    tables = {
        "smoke": (0.5, []),
        "lung": ([0.01, 0.1], ["smoke"]),
        "tub": ([0.01, 0.05], ["asia"]),
        "either": ([[0, 1], [1, 1]], ["tub", "lung"]),
        "asia": (0.01, []),
        "xray": ([0.05, 0.98], ["either"]),
        "bronc": ([0.3, 0.6], ["smoke"]),
        "dysp": ([[0.1, 0.8], [0.7, 0.9]], ["either", "bronc"]),
    }
    return Network(binary(name, *tables[name], states=("no", "yes")) for name in ASIA_ORDER)


def c_model():
    return Metanetwork(
        [
            [
                binary("A", 0.4),
                binary("X", 0.65),
                binary("B", [[0.2, 0.9], [0.6, 0.3]], ["U", "A"]),
                binary("Y", [[0.1, 0.8], [0.7, 0.4]], ["W", "X"]),
            ],
            [binary("U", 0.3), binary("W", [0.2, 0.9], ["U"])],
        ]
    )


def r_model():
    return Metanetwork(
        [
            [
                binary("A", 0.2),
                Node("X", [0, 1, 2], [[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]], ["A"]),
                binary("Y", [0.1, 0.4, 0.95], ["X"]),
            ],
            [
                binary("R_A", 0.6, states=("no", "yes")),
                binary("R_X", [0.3, 0.9], ["R_A"], states=("no", "yes")),
            ],
        ],
        [Relevance("A", by="R_A"), Relevance("X", by="R_X")],
    )


def random_network(seed, size=7, most_parents=3, most_states=3):
    random = np.random.default_rng(seed)
    sizes, nodes = random.integers(2, most_states + 1, size), []
    for node in range(size):
        parents = random.permutation(node)[: random.integers(most_parents + 1)]
        table = random.dirichlet(np.full(sizes[node], 0.7), tuple(sizes[parents]))
        states = [f"s{state}" for state in range(sizes[node])]
        nodes.append(Node(f"v{node}", states, table, [f"v{parent}" for parent in parents]))
    return Network(nodes[place] for place in random.permutation(size))
