"""Exact inference, against enumeration and pyAgrum."""

import math
from itertools import product

import numpy as np
import pandas as pd
import pyagrum
import pytest

from metasift.errors import InputError
from metasift.networks import (
    ImpossibleEvidenceError,
    Network,
    Node,
    empirical_joint,
    load,
    save,
)
from tests.networks.models import asia, binary, random_network


def enumerated(network, given):
    """The joint over all nodes, with zeros where it disagrees with the evidence."""
    axes = {name: axis for axis, name in enumerate(network.nodes)}
    factors = []
    for name, node in network.nodes.items():
        agrees = [given.get(name, state) == state for state in node.states]
        factors += [node.table * agrees, [axes[member] for member in (*node.parents, name)]]
    return np.einsum(*factors, list(axes.values()))


def with_gaps(network, rows, seed=0):
    frame = network.sample(rows, seed)
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < 0.5)


@pytest.mark.parametrize("seed", range(12))
def test_batches_with_mixed_gaps_match_enumeration(seed):
    network = random_network(seed)
    frame = with_gaps(network, 12, seed)
    frame["v3"] = network.sample(12, seed)["v3"]  # always observed
    frame["v5"] = None  # never observed
    rows = [row.dropna().to_dict() for _, row in frame.iterrows()]
    expected = [math.log(enumerated(network, given).sum()) for given in rows]
    assert network.log_likelihood(frame) == pytest.approx(expected, abs=1e-10)
    for axis, target in enumerate(network.nodes):
        for given, found in zip(rows, network.posteriors(target, frame).to_numpy(), strict=True):
            joint = enumerated(network, {k: v for k, v in given.items() if k != target})
            marginal = np.moveaxis(joint, axis, 0).reshape(len(found), -1).sum(axis=1)
            assert found == pytest.approx(marginal / marginal.sum(), abs=1e-12)


def test_an_observed_target_is_certain():
    assert asia().query("lung", {"lung": "yes", "xray": None}) == {"no": 0.0, "yes": 1.0}


def test_impossible_evidence_is_a_named_error():
    network, given = asia(), {"lung": "yes", "either": "no"}
    for target in "asia", "smoke", "lung":
        with pytest.raises(ImpossibleEvidenceError, match="impossible"):
            network.query(target, given)
    with pytest.raises(ImpossibleEvidenceError, match="row 2"):
        network.posteriors("smoke", pd.DataFrame([{"lung": "no"}, given]))


@pytest.mark.parametrize("target", ["root", "spare"])
def test_two_thousand_observed_children_do_not_underflow(target):
    children = [binary(f"c{n}", [0.01, 0.99], ["root"]) for n in range(2000)]
    network = Network([binary("root", 0.3), binary("spare", [0, 1], ["root"]), *children])
    # Halfway through, the second state is 1e-1995 times as likely as the first; then it recovers.
    posterior = network.query(target, {f"c{n}": int(n >= 1000) for n in range(2000)})
    assert posterior == pytest.approx({"0": 0.7, "1": 0.3}, abs=1e-8)


def test_a_dense_network_is_refused_unless_evidence_cuts_it():
    roots = [binary(f"r{n}", 0.5) for n in range(40)]
    pairs = [(a.name, b.name) for a, b in product(roots, roots) if a.name < b.name]
    network = Network(
        [*roots, *(binary(a + b, [[0.2, 0.4], [0.6, 0.8]], [a, b]) for a, b in pairs)]
    )
    frame = network.sample(2).astype(object)
    with pytest.raises(InputError, match="too densely connected"):
        network.posteriors("r0", frame.iloc[:1, 40:])
    frame.iloc[0, 1:9] = frame.iloc[1, 9:40:4] = None
    frame.iloc[:, 40:] = network.sample(2).iloc[:, 40:]
    assert network.posteriors("r0", frame).sum(axis=1).tolist() == pytest.approx([1, 1])


def test_unknown_names_are_answered_with_the_known_ones():
    with pytest.raises(InputError, match=r"no variable 'lungs'.*'lung'"):
        asia().query("lungs")
    with pytest.raises(InputError, match=r"state of 'smoke' called 'often'.*'no', 'yes'"):
        asia().query("lung", {"smoke": "often"})
    with pytest.raises(InputError, match="no variable 'other'"):
        asia().posteriors("lung", pd.DataFrame({"other": [1]}))


def test_in_a_batch_an_unseen_value_is_a_gap():
    found = asia().posteriors("lung", pd.DataFrame({"smoke": ["often", None, " YES"]}))
    assert found["yes"].tolist() == pytest.approx([0.055, 0.055, 0.1])


@pytest.mark.parametrize(
    ("nodes", "problem"),
    [
        ([], "at least one node"),
        ([binary("a", 0.5), binary("a", 0.5)], "two nodes"),
        ([binary("a", [0.5, 0.5], ["b"])], "'b'"),
        ([binary("a", [0.5, 0.5], ["b"]), binary("b", [0.5, 0.5], ["a"])], "cycle"),
        ([Node("a", "xy", [0.5, 0.6])], "sum of 1"),
        ([Node("a", "xy", [1.5, -0.5])], "no probability"),
        ([Node("a", "xy", [math.nan, 1])], "no probability"),
        ([Node("a", "xyz", [0.5, 0.5])], "shape"),
    ],
)
def test_a_faulty_network_is_refused(nodes, problem):
    with pytest.raises(InputError, match=problem):
        Network(nodes)


def test_samples_follow_the_joint_and_can_be_counted():
    network, given = asia(), {"dysp": "yes", "smoke": "yes"}
    frame = network.sample(40_000, seed=1)
    assert frame.equals(network.sample(40_000, seed=1))
    counted = empirical_joint(frame).query("lung", given)
    matching = frame[(frame["dysp"] == "yes") & (frame["smoke"] == "yes")]
    assert counted["yes"] == pytest.approx((matching["lung"] == "yes").mean(), abs=1e-12)
    assert counted == pytest.approx(network.query("lung", given), abs=0.01)
    with pytest.raises(ImpossibleEvidenceError, match="undefined"):
        empirical_joint(frame).query("smoke", {"lung": "yes", "either": "no"})


def assert_agrees_with_pyagrum(network, path):
    engine, frame = pyagrum.LazyPropagation(pyagrum.loadBN(str(path))), with_gaps(network, 4)
    for target in list(network.nodes)[:: max(1, len(network.nodes) // 4)]:
        for number, found in network.posteriors(target, frame).iterrows():
            row = frame.loc[number].drop(target).dropna()
            engine.setEvidence({n: network.nodes[n].states.index(s) for n, s in row.items()})
            assert found.tolist() == pytest.approx(engine.posterior(target).tolist(), abs=1e-6)


def test_a_large_random_network_agrees_with_pyagrum(tmp_path):
    save(network := random_network(0, size=40), tmp_path / "m.bif")
    assert_agrees_with_pyagrum(network, tmp_path / "m.bif")


def test_the_public_networks_agree_with_pyagrum(shared_data, tmp_path):
    paths = sorted((shared_data / "networks").iterdir())
    assert paths
    for path in paths:
        save(network := load(path), tmp_path / "copy.bif")
        readable = path.suffix == ".bif" and path.stem != "child"
        if readable:
            assert_agrees_with_pyagrum(network, path)
        elif path.stem not in ("child", "hugin_numbered", "hugin_small"):
            assert_agrees_with_pyagrum(network, tmp_path / "copy.bif")
        assert pyagrum.loadBN(str(tmp_path / "copy.bif")).sizeArcs() == len(network.arcs)
