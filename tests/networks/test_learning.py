"""Scores, searches, discretisation and measures."""

import math
from itertools import product

import numpy as np
import pandas as pd
import pytest

from metasift.errors import InputError
from metasift.metanet.network.graph import graph_kind, topological_order
from metasift.metanet.network.learning import METHODS, score_graph
from metasift.metanet.network.search.exact import count_graphs
from metasift.networks import (
    Discretiser,
    Network,
    Search,
    compare,
    cross_entropy,
    difference,
    fit_network,
    hellinger,
    kl_divergence,
    learn_network,
    learn_structure,
    load,
    score,
)
from tests.networks.models import ASIA_ORDER, asia, binary, random_network

SMALL = pd.DataFrame({"a": list("00001111"), "b": list("00010111")})


def shuffled(frame, seed):
    return frame.sample(frac=1, axis=1, random_state=seed)


def edges(graph):
    return {frozenset((parent, child)) for child in graph for parent in graph[child]}


def test_scores_and_tables_by_hand():
    network = fit_network(SMALL, [("a", "b")])
    assert network.nodes["b"].table[0].tolist() == pytest.approx([4 / 6, 2 / 6])
    entropy = 8 * math.log(2) - 2 * (3 * math.log(3 / 4) + math.log(1 / 4))
    assert score(network, SMALL, "mdl") == pytest.approx(entropy + 3 / 2 * math.log(8))
    f = math.factorial
    cooper_herskovits = f(4) * f(4) / f(9) * (f(3) * f(1) / f(5)) ** 2
    assert score(network, SMALL, "ch") == pytest.approx(math.log(cooper_herskovits))


@pytest.mark.parametrize("seed", range(10))
def test_the_asia_bar(seed):
    frame = asia().sample(7200, seed)[ASIA_ORDER]
    plain = learn_structure(frame, Search("heuristic"))
    assert (plain.iterations, plain.structures) == (28, 84)
    ties = learn_structure(shuffled(frame, seed), Search("heuristic-ties"))
    for found in plain, ties, learn_structure(shuffled(frame, seed)):
        wrong = difference(asia().graph, found.graph)
        assert len(wrong.missing) <= 1 and len(wrong.extra) <= 2


def test_the_heuristic_stops_after_a_preset_number_of_pairs():
    found = learn_structure(asia().sample(7200), Search("heuristic", iterations=2))
    assert found.iterations == 2 and len(edges(found.graph)) == 2


def test_robinsons_count():
    assert [count_graphs(n) for n in (1, 2, 3, 4, 5, 8)] == [1, 3, 25, 543, 29281, 783702329343]


@pytest.mark.parametrize(("kind", "best"), [("mdl", min), ("ch", max)])
def test_exact_search_finds_the_best_of_all_543_graphs(kind, best):
    frame = random_network(5, size=4).sample(300)
    sample, scores = Discretiser().sample(frame), []
    pairs = [(a, b) for a, b in product(frame, frame) if a < b]
    for turns in product((0, 1, -1), repeat=len(pairs)):
        arcs = [pair[::turn] for pair, turn in zip(pairs, turns, strict=True) if turn]
        graph = {name: [a for a, b in arcs if b == name] for name in frame}
        try:
            topological_order(graph)
        except InputError:
            continue
        scores.append(score_graph(sample, graph, kind))
    found = learn_structure(frame, Search("exact", kind)).graph
    assert len(scores) == 543 and score_graph(sample, found, kind) == pytest.approx(best(scores))


def test_the_default_search_mostly_reaches_the_exact_optimum():
    gaps = []
    for seed in range(10):
        frame = random_network(seed, size=10).sample(2000)
        exact, found = (learn_network(frame, Search(m, "mdl")) for m in ("exact", "ordering"))
        gaps.append(score(found, frame) - score(exact, frame))
    assert min(gaps) > -1e-6 and sum(gap < 1e-6 for gap in gaps) >= 6


def test_cheng_greiner_thins_a_diamond_and_directs_its_collider():
    truth = Network(
        [
            binary("a", 0.5),
            *(binary(name, [0.2, 0.8], ["a"]) for name in "bc"),
            binary("d", [[0.05, 0.5], [0.5, 0.95]], ["b", "c"]),
            binary("e", [0.1, 0.9], ["d"]),
        ]
    )
    frame = shuffled(truth.sample(10_000), 1)
    graph = learn_structure(frame, Search("cheng-greiner")).graph
    assert edges(graph) == edges(truth.graph) and (graph["d"], graph["e"]) == (("b", "c"), ("d",))
    ordered = learn_structure(frame, Search("cheng-greiner", order=list("edcba"))).graph
    assert ordered["a"] == ("b", "c") and ordered["e"] == ()


@pytest.mark.parametrize("method", ["ordering", "exact", "cheng-greiner"])
def test_column_order_does_not_matter(method):
    frame = random_network(0, size=10).sample(1000)
    graphs = [learn_structure(shuffled(frame, seed), Search(method)).graph for seed in range(3)]
    assert graphs[0] == graphs[1] == graphs[2]


@pytest.mark.parametrize("method", METHODS)
def test_an_experts_arcs_are_obeyed(method):
    forbid = [("smoke", "bronc"), ("bronc", "smoke")]
    search = Search(
        method, require=[("xray", "asia"), ("dysp", "xray")], forbid=forbid, max_parents=1
    )
    frame = asia().sample(3000).join(random_network(0, size=2).sample(3000))
    network = learn_network(frame, search)
    assert set(search.require) <= set(network.arcs) and not set(forbid) & set(network.arcs)
    assert network.kind == "tree" and len(network.arcs) > 4


@pytest.mark.parametrize(
    ("search", "problem"),
    [
        (Search(require=[("a", "b"), ("b", "a")]), "cycle"),
        (Search(require=[("a", "b")], forbid=[("a", "b")]), "both required and forbidden"),
        (Search(require=[("a", "c")]), "no column 'c'"),
        (Search(require=[("a", "b")], max_parents=0), "more than 0 parents"),
        (Search("tabu"), "no method"),
    ],
)
def test_impossible_wishes_are_refused(search, problem):
    with pytest.raises(InputError, match=problem):
        learn_network(SMALL, search)


def test_gaps_do_not_invent_arcs_or_bias_tables():
    truth = Network(
        [binary("a", 0.5), binary("b", [0.1, 0.9], ["a"]), binary("c", [0.1, 0.9], ["b"])]
    )
    frame = truth.sample(6000)
    network = learn_network(frame.mask(np.random.default_rng(0).random(frame.shape) < 0.2))
    assert edges(network.graph) == edges(truth.graph)
    assert compare(truth, network).kl_divergence < 0.005


def test_a_copied_column_hangs_from_its_original():
    frame = asia().sample(5000)
    graph = learn_structure(frame.assign(either_copy=frame["either"].map(str.upper))).graph
    assert graph.pop("either_copy") == ("either",)
    assert edges(graph) == edges(learn_structure(frame).graph)


@pytest.mark.parametrize("method", METHODS)
def test_tiny_constant_and_empty_columns(method):
    for frame in SMALL[:1], SMALL[["a"]], SMALL.assign(same="x", none=None, other="y"):
        network = learn_network(frame, Search(method))
        assert list(network.nodes) == list(frame) and sum(network.query("a").values()) == 1


def test_numbers_are_binned_and_new_rows_use_the_stored_cuts():
    frame = pd.DataFrame({"x": np.arange(1, 101) ** 2.0, "few": [1.0, 2.0, None, 10.0] * 25})

    def states(**how):
        return [
            node.states
            for node in learn_network(frame, discretiser=Discretiser(**how)).nodes.values()
        ]

    assert states(bins=2) == [("(-inf, 2500]", "(2500, inf)"), ("1", "2", "10")]
    assert states(bins=2, binning="width")[0] == ("(-inf, 5000.5]", "(5000.5, inf)")
    assert len(states(nominal=["x"])[0]) == 100
    network = learn_network(frame, discretiser=Discretiser(cuts={"x": [10, 20]}))
    new = pd.DataFrame({"x": [-5, 10, 10.5, 1e9, "n/a", None, "(10, 20]"]})
    assert network.encode(new).codes[0].tolist() == [0, 0, 1, 2, -1, -1, 1]


def test_a_column_of_ids_is_refused_by_name():
    with pytest.raises(InputError, match="'id' has 2,000 distinct values"):
        learn_network(pd.DataFrame({"id": [f"u{n}" for n in range(2000)]}))


def test_measures_of_distributions():
    p, q = [0.5, 0.5, 0], [0.25, 0.25, 0.5]
    assert cross_entropy(p, q) == pytest.approx(math.log(4))
    assert kl_divergence(p, q) == pytest.approx(math.log(2)) and kl_divergence(q, p) == math.inf
    assert hellinger(p, q) ** 2 == pytest.approx(1 - math.sqrt(0.5))


def test_networks_are_compared_as_their_joints_are(monkeypatch):
    reference = random_network(2)
    other = learn_network(reference.sample(200))
    rows = pd.DataFrame(
        product(*(v.states for v in reference.variables)), columns=[*reference.nodes]
    )
    p, q = (np.exp(network.log_likelihood(rows)) for network in (reference, other))
    found = compare(reference, other)
    assert (found.cross_entropy, found.kl_divergence, found.hellinger) == pytest.approx(
        (cross_entropy(p, q), kl_divergence(p, q), hellinger(p, q))
    )
    monkeypatch.setattr("metasift.metanet.network.measures.MAX_EXACT_JOINT", 1)
    assert compare(reference, other).hellinger == pytest.approx(found.hellinger, abs=0.02)


def test_structural_difference_and_kinds():
    chain, collider = {"a": [], "b": ["a"], "c": ["b"]}, {"a": [], "b": ["a", "c"], "c": []}
    full = {"a": [], "b": ["a"], "c": ["a", "b"]}
    assert [difference(chain, g).structural for g in (chain, full, collider)] == [0, 1, 2]
    assert [*map(graph_kind, (chain, collider, full))] == ["tree", "polytree", "multiply connected"]


@pytest.mark.parametrize(("name", "most"), [("alarm", 6), ("hailfinder", 26), ("win95pts", 20)])
def test_the_public_networks_are_mostly_recovered(shared_data, name, most):
    truth = load(shared_data / "networks" / f"{name}.bif")
    found = learn_structure(shuffled(truth.sample(20_000), 0))
    assert difference(truth.graph, found.graph).wrong_edges <= most


def test_infinite_ratios_are_gaps_in_a_column_of_numbers():
    frame = pd.DataFrame({"ratio": [*range(50), *[float("inf")] * 20]})
    (variable,) = Discretiser().sample(frame).variables
    assert len(variable.states) == 5
