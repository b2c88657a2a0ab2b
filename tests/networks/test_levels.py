"""Metanetworks, written by hand and learned."""

import numpy as np
import pytest

from benchmarks.networks import cross_validate, shops
from examples import credit_scoring, risk_model
from metasift.errors import InputError
from metasift.networks import (
    Metanetwork,
    Node,
    Relevance,
    Search,
    estimate_relevance,
    find_context,
    learn_meta_network,
    learn_metanetwork,
    learn_network,
)
from tests.networks.models import binary, c_model, r_model


@pytest.mark.parametrize(
    ("model", "target", "given", "expected"),
    [
        (c_model, "W", {}, 0.410000),
        (c_model, "Y", {}, 0.534500),
        (c_model, "Y", {"X": 1}, 0.636000),
        (c_model, "Y", {"X": 1, "U": 1}, 0.440000),
        (c_model, "X", {"Y": 1}, 0.773433),
        (c_model, "U", {"A": 1, "B": 0}, 0.750000),
        (c_model, "Y", {"X": 1, "A": 1, "B": 0}, 0.510000),
        (r_model, "R_X", {}, 0.660000),
        (r_model, "Y", {}, 0.402473),
        (r_model, "Y", {"R_X": "no"}, 0.483333),
        (r_model, "Y", {"R_X": "yes", "R_A": "yes"}, 0.336000),
        (r_model, "Y", {"A": 1}, 0.599033),
        (r_model, "Y", {"X": 2}, 0.752564),
        (r_model, "A", {"Y": 1}, 0.297676),
        (r_model, "R_X", {"X": 2, "Y": 1}, 0.728279),
    ],
)
def test_worked_values(model, target, given, expected):
    assert list(model().query(target, given).values())[1] == pytest.approx(expected, abs=5e-7)


def test_relevance_and_metadependence():
    assert (r_model().psi("X"), r_model().psi("X", {"R_A": "no"})) == pytest.approx((0.66, 0.3))
    assert r_model().psi("Y") == 1
    assert c_model().metadependence("W", "U") == pytest.approx(0.49)
    assert c_model().metadependence("X", "U") == pytest.approx(0)


def test_rc_selects_the_table_and_then_averages_it_on_three_levels():
    model = Metanetwork(
        [
            [binary("x", 0.5), binary("y", [[0.1, 0.7], [0.9, 0.3]], ["w", "x"])],
            [binary("w", [0.2, 0.8], ["top"]), binary("r", 0.5)],
            [binary("top", 0.25)],
        ],
        [Relevance("x", by="r", psi=[0.25, 1])],
    )
    assert model.control == "RC" and list(model.sample(1)) == ["x", "y", "w", "r", "top"]
    graded = 0.25 * np.array([0.7, 0.3]) + 0.75 * np.array([0.4, 0.6])
    assert model.query("y", {"x": 1, "r": 0})["1"] == pytest.approx(graded @ [0.65, 0.35])


@pytest.mark.parametrize(
    ("levels", "links", "problem"),
    [
        (["u", "xy"], [], "parent on a lower level"),
        (["xy", "u"], [Relevance("u", by="x")], "higher level"),
        (["xy", "u"], [Relevance("x", by="v")], "no node 'v'"),
        (["xy", "u"], [Relevance("x", by="u", psi=[1])], "one number for each state"),
        (["xy", "u"], [Relevance("x", by="u", psi=[0, 2])], "between 0 and 1"),
        (["xy", "u"], [Relevance("x", by="u")] * 2, "twice"),
    ],
)
def test_a_faulty_metanetwork_is_refused(levels, links, problem):
    nodes = {
        "u": binary("u", 0.5),
        "x": binary("x", [0, 1], ["u"]),
        "y": binary("y", [0, 1], ["x"]),
    }
    with pytest.raises(InputError, match=problem):
        Metanetwork([[nodes[name] for name in level] for level in levels], links)


@pytest.mark.parametrize("method", ["ordering", "cheng-greiner"])
def test_a_c_model_is_learned_back_with_its_meta_matrix(method):
    frame = c_model().sample(20_000)
    search = Search(method, order=list("AXBY"))
    model = learn_metanetwork(frame, context=["U", "W"], control="C", search=search)
    assert model.selections == [("C(B)", "B"), ("C(Y)", "Y")]
    assert model.meta_matrix("C(Y)", "C(B)")[:, 1] == pytest.approx([0.2, 0.9], abs=0.02)
    assert model.query("Y", {"X": 1, "A": 1, "B": 0})["1"] == pytest.approx(0.51, abs=0.02)
    own = learn_meta_network(model, frame)
    assert own.query("C(Y)", {"C(B)": "table 2"})["table 2"] == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("control", ["R", "RC"])
def test_an_r_model_is_learned_back(control):
    model = learn_metanetwork(r_model().sample(20_000), context=["R_A", "R_X"], control=control)
    assert model.control == "R"
    assert [model.psi(name) for name in "AX"] == pytest.approx([0.6, 0.66], abs=0.02)
    assert model.query("Y", {"X": 2})["1"] == pytest.approx(0.752564, abs=0.02)


def test_two_parents_that_matter_in_different_contexts():
    truth = Metanetwork(
        [
            [
                binary("a", 0.5),
                binary("b", 0.5),
                binary("y", [[0.05, 0.5], [0.5, 0.95]], ["a", "b"]),
            ],
            [Node("z", range(3), [1 / 3] * 3)],
        ],
        [Relevance("a", by="z", psi=[1, 0, 1]), Relevance("b", by="z", psi=[0, 1, 1])],
    )
    model = learn_metanetwork(truth.sample(9000), "y", ["z"], search=Search(order=list("aby")))
    assert [[model.psi(n, {"z": z}) for z in range(3)] for n in "ab"] == [[1, 0, 1], [0, 1, 1]]


def test_known_context_effects_are_recovered_without_being_declared():
    frame = shops().sample(6000).drop(columns="group")
    assert set(find_context(frame, "y")) == {"shop", "region"}
    model = learn_metanetwork(frame, "y")
    assert model.control == "RC"
    for selector, _ in model.selections:
        clusters = model.meta_matrix(selector, "shop").argmax(axis=1)
        assert clusters.tolist() == [0, 1] * 15
    (link,) = model.relevance
    assert {link.node, *link.children} == {"y", "c"}
    assert [model.psi(link.node, {"region": r}, *link.children) for r in range(6)] == [1, 0] * 3


def test_the_metanetwork_beats_a_flat_network_on_such_data():
    frame = shops().sample(1000).drop(columns="group")
    flat = cross_validate(frame, "y", learn_network, 5)
    meta = cross_validate(frame, "y", lambda f: learn_metanetwork(f, "y", ["shop", "region"]), 5)
    assert meta < flat - 0.02


def test_plain_predictors_are_not_called_context():
    frame = credit_scoring.clients(3000, 0)
    assert find_context(frame, "outcome") == []
    assert learn_metanetwork(frame, "outcome").control == ""


def test_three_levels_are_learned():
    flip = [[0.1, 0.9], [0.9, 0.1]]
    levels = [
        [binary("x", 0.5), binary("y", flip, ["w", "x"])],
        [binary("u", 0.5), binary("w", flip, ["top", "u"])],
        [binary("top", 0.5)],
    ]
    truth = Metanetwork(levels)
    model = learn_metanetwork(truth.sample(8000), "y", [["u", "w"], ["top"]])
    assert [len(level) for level in model.levels] == [2, 3, 2]
    given = {"top": 1, "u": 0, "x": 0}
    assert model.query("y", given) == pytest.approx(truth.query("y", given), abs=0.03)


def test_the_hybrid_classifier_tells_where_a_predictor_matters():
    frame = r_model().sample(4000)
    psi = estimate_relevance(frame[["A", "X", "Y", "R_X"]], "Y", ["R_X"])
    assert psi.loc["R_X=yes", "X"] >= 0.9 and psi.loc["R_X=no", "X"] <= 0.3
    assert psi["A"].max() <= 0.3
    model = learn_metanetwork(frame, "Y", ["R_A", "R_X"], control="R", estimator="hybrid")
    assert model.psi("X", {"R_X": "yes"}) >= 0.9 and model.psi("X", {"R_X": "no"}) <= 0.3


def test_the_credit_example_trades_type_two_errors_for_a_lower_cost(capsys):
    network = credit_scoring.learn(credit_scoring.clients(3347, 0))
    _, fewest, cheapest = credit_scoring.policies(
        network, credit_scoring.clients(5000, 1)
    ).to_numpy()
    assert cheapest[0] < fewest[0] and cheapest[1] > fewest[1] and cheapest[2] < 0.9 * fewest[2]
    credit_scoring.main()
    assert "least cost" in capsys.readouterr().out


def test_the_risk_example_is_learned_back_from_its_survey(capsys, tmp_path):
    truth = risk_model.by_hand()
    learned = risk_model.from_survey(truth)
    for trust in "low", "high":
        given = {"soil": "high", "trust": trust}
        assert learned.query("risk", given) == pytest.approx(truth.query("risk", given), abs=0.03)
    assert learned.control == "RC"
    risk_model.main(str(tmp_path / "risk.svg"))
    assert "flows upward" in capsys.readouterr().out and (tmp_path / "risk.svg").exists()
