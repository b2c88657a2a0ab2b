"""Reading and writing network files."""

import contextlib
import json
import re
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pyagrum
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metasift.errors import InputError
from metasift.networks import (
    Network,
    Node,
    compare,
    from_data,
    load,
    read_bif,
    read_hugin,
    read_xmlbif,
    save,
    to_data,
    to_svg,
    write_bif,
)
from tests.networks.models import asia, binary, r_model, random_network

BIF = """// a comment
network "Lawn" { property author = "a; b"; }
variable rain { type discrete [ 2 ] { no, yes }; property position = (1, 2); }
variable hose { type discrete[3] {<5, 5/12, ">= 12"}; }
variable wet { type discrete [ 2 ] { no yes }; }
probability ( rain ) { table 0.8, 0.2; }
probability ( hose ) { table .5 .3 2e-1; } /* another
comment */
probability ( wet | rain, hose ) {
  (yes, 5/12) 0.2, 0.8;
  (no, <5) 0.9, 0.1;
  default 0.1, 0.9;
  (no, 5/12) 0.6, 0.4;
}
"""
XMLBIF = """<?xml version="1.0"?><BIF VERSION="0.3"><NETWORK>
<VARIABLE><NAME>rain</NAME><OUTCOME>no</OUTCOME><OUTCOME>yes</OUTCOME></VARIABLE>
<VARIABLE TYPE="nature"><NAME>hose</NAME>
  <OUTCOME>&lt;5</OUTCOME><OUTCOME>5/12</OUTCOME><OUTCOME>&gt;= 12</OUTCOME></VARIABLE>
<VARIABLE><NAME>wet</NAME><OUTCOME>no</OUTCOME><OUTCOME>yes</OUTCOME></VARIABLE>
<DEFINITION><FOR>wet</FOR><GIVEN>rain</GIVEN><GIVEN>hose</GIVEN>
  <TABLE>0.9 0.1 0.6 0.4 0.1 0.9 0.1 0.9 0.2 0.8 0.1 0.9</TABLE></DEFINITION>
<DEFINITION><FOR>rain</FOR><TABLE>0.8 0.2</TABLE></DEFINITION>
<DEFINITION><FOR>hose</FOR><TABLE>0.5 0.3 0.2</TABLE></DEFINITION>
</NETWORK></BIF>"""
HUGIN = """net { node_size = (80 40); HR_Desc = "100% \\"dry\\"; {really}"; }
node rain { states = ("no" "yes"); }
discrete node hose { label = ""; states = ("<5" "5/12" ">= 12"); position = (1 -2); }
node wet { states = ("no" "yes"); }
potential (rain) { data = (8 2); }
potential (hose |) { data = (0.5 0.3 0.2); experience = 10; }
potential (wet | rain hose) {
  data = (((9 1) (0.6 0.4) (0.1 0.9))  % rain=no
          ((0.1 0.9) (2 8) (0.1 0.9)));
}
"""
SAMPLES = {read_bif: BIF, read_xmlbif: XMLBIF, read_hugin: HUGIN}
AWKWARD = ["(1,999, 20]", "very high", "very_high", "高", "低", "1", "01", "1.5", "table", '"', ""]


@pytest.mark.parametrize("read", SAMPLES)
def test_each_format_gives_the_same_network(read):
    network = read(SAMPLES[read])
    assert network.graph == {"rain": (), "hose": (), "wet": ("rain", "hose")}
    assert network.nodes["hose"].states == ("<5", "5/12", ">= 12")
    assert network.nodes["wet"].table[..., 1] == pytest.approx(
        np.array([[0.1, 0.4, 0.9], [0.9, 0.8, 0.9]])
    )
    assert network.query("wet")["yes"] == pytest.approx(0.8 * 0.35 + 0.2 * 0.87)


def test_bif_rows_may_come_in_any_order():
    network = random_network(3)
    text = re.sub(
        r"(?:  \(.*\n)+", lambda rows: "".join(rows[0].splitlines(True)[::-1]), write_bif(network)
    )
    assert text != write_bif(network) and to_data(read_bif(text)) == to_data(network)


def test_a_whole_bif_table_lists_the_nodes_own_state_slowest():
    whole = BIF[: BIF.index("  (yes")] + "table .9 .6 .1 .1 .2 .1  .1 .4 .9 .9 .8 .9; }"
    assert to_data(read_bif(whole)) == to_data(read_bif(BIF))


def awkward_network():
    names = ["default", "a b", "A", "a", "1", "年龄", "x;y", "timetable"]
    first = Node(names[0], AWKWARD, np.full(len(AWKWARD), 1 / len(AWKWARD)))
    rest = (binary(name, np.linspace(0.1, 0.9, len(AWKWARD)), names[:1]) for name in names[1:])
    return Network([first, *rest, Node("age", ["young", "old"], [0.4, 0.6], cuts=[29.5])])


@pytest.mark.parametrize("ending", [".bif", ".json"])
def test_awkward_names_and_cuts_survive_saving(tmp_path, ending):
    save(network := awkward_network(), tmp_path / f"m{ending}")
    assert to_data(copy := load(tmp_path / f"m{ending}")) == to_data(network)
    assert copy.query("age", {"age": 30})["old"] == 1


def test_pyagrum_and_pgmpy_read_what_is_written(tmp_path):
    from pgmpy.readwrite import BIFReader

    save(network := awkward_network(), path := tmp_path / "m.bif")
    expected = network.nodes["A"].table
    assert pyagrum.loadBN(str(path)).cpt("A").toarray() == pytest.approx(expected, abs=1e-7)
    model = BIFReader(str(path)).get_model()
    assert model.check_model() and len(model.nodes) == len(network.nodes)
    assert pytest.approx(expected) == model.get_cpds("A").values.T


texts = st.text(max_size=6) | st.sampled_from([*AWKWARD, "1e5", "5-12", "-", "//", "property"])


@given(
    st.lists(texts, min_size=2, max_size=2, unique=True), st.lists(texts, min_size=1, unique=True)
)
def test_any_names_survive_and_stay_text(tmp_path, names, states):
    first = Node(names[0], states, np.full(len(states), 1 / len(states)))
    network = Network([first, binary(names[1], [0.25] * len(states), names[:1])])
    save(network, path := tmp_path / "m.bif")
    assert to_data(load(path)) == to_data(network)
    assert pyagrum.loadBN(str(path)).sizeArcs() == 1
    tags = {e.tag.split("}")[1] for e in ElementTree.fromstring(to_svg(network)).iter()}
    assert tags == {"svg", "g", "path", "rect", "text", "title"}


PIECES = ["", "{", "}", "(", ")", ";", ",", "|", '"', "0", "-1", "nan", "1e999", "wet", "rain", "<"]


@pytest.mark.parametrize("read", SAMPLES)
@given(st.lists(st.tuples(st.integers(0, 10**4), st.sampled_from(PIECES) | st.text()), max_size=3))
def test_a_damaged_file_is_read_soundly_or_refused(read, edits):
    parts = re.split(r"([\w.]+|\S)", SAMPLES[read])
    for place, piece in edits:
        parts[place % len(parts)] = piece
    with contextlib.suppress(InputError):
        network = read("".join(parts))
        assert sum(network.query(next(iter(network.nodes))).values()) == pytest.approx(1)


plain = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=3), lambda inner: st.lists(inner)
)


@given(st.sampled_from(["name", "states", "table", "parents", "cuts"]), st.integers(0, 2), plain)
def test_damaged_plain_data_is_read_soundly_or_refused(field, node, value):
    data = to_data(r_model())
    data["levels"][0][node][field] = value
    with contextlib.suppress(InputError):
        assert sum(from_data(data).query("R_X").values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("read", "old", "new", "problem"),
    [
        (read_bif, "default 0.1, 0.9;", "", r"lacks the row \('no', '>= 12'\)"),
        (read_bif, "(no, <5)", "(no, 5/12)", "repeated"),
        (read_bif, "(no, <5)", "(no, <6)", "no state of 'hose' called '<6'"),
        (read_bif, "0.8, 0.2", "0.8, 0.1, 0.1", "3 numbers where 2 belong"),
        (read_bif, "discrete[3]", "discrete[4]", "declares 4 states"),
        (read_bif, "variable wet", "varable wet", "line 5"),
        (read_bif, "probability ( rain ) { table 0.8, 0.2; }", "", "'rain' has no table"),
        (read_xmlbif, "nature", "decision", "decision node"),
        (read_xmlbif, "<BIF", '<!DOCTYPE BIF [<!ENTITY a "b">]><BIF', "entities"),
        (read_hugin, "discrete node", "continuous node", "continuous node"),
        (read_hugin, "data = (8 2)", "model_data = (Binomial (1, 0.2))", "expression"),
        (read_hugin, "(8 2)", "(8 -2)", "negative"),
    ],
)
def test_a_fault_is_named(read, old, new, problem):
    assert old in SAMPLES[read]
    with pytest.raises(InputError, match=problem):
        read(SAMPLES[read].replace(old, new))


def test_a_table_too_large_to_hold_is_refused_before_it_is_made():
    names = [f"v{n}" for n in range(31)]
    text = "".join(f"variable {name} {{ type discrete [2] {{a, b}}; }}" for name in names)
    with pytest.raises(InputError, match="cells"):
        read_bif(text + f"probability (v0 | {', '.join(names[1:])}) {{ default 0.5, 0.5; }}")


def test_files_with_a_byte_order_mark_and_crlf(tmp_path):
    (path := tmp_path / "M.NET").write_text(HUGIN, "utf-8-sig", newline="\r\n")
    assert len(load(path).arcs) == 2
    path.write_text(HUGIN, "utf-16")
    assert len(load(path).arcs) == 2
    path.write_text(f"% café\n{HUGIN}", "cp1252")
    with pytest.raises(InputError, match="UTF-8"):
        load(path)


def test_a_metanetwork_is_plain_data_and_flattens_to_bif():
    model, given_ = r_model(), {"X": 2, "Y": 1}
    copy = from_data(json.loads(json.dumps(to_data(model))))
    assert copy.control == "R" and copy.query("R_X", given_) == model.query("R_X", given_)
    assert read_bif(write_bif(model)).query("R_X", given_) == model.query("R_X", given_)


@pytest.mark.parametrize("model", [asia(), r_model(), random_network(1, size=30)], ids=repr)
def test_a_picture_has_every_node_and_none_overlap(model):
    groups = ElementTree.fromstring(to_svg(model)).iterfind(".//{*}title/..")
    boxes = {g[2].text: [float(g[1].get(n)) for n in ("y", "x", "width")] for g in groups}
    assert boxes.keys() == getattr(model, "level_of", model.nodes).keys()
    ordered = sorted(boxes.values())
    assert all(a[0] < b[0] or a[1] + a[2] < b[1] for a, b in pairwise(ordered))
    assert all(boxes[a][0] < boxes[b][0] for a, b in model.arcs if {a, b} <= boxes.keys())


def test_the_public_copies_of_alarm_are_one_network(shared_data):
    names = "alarm.bif", "alarm_bnlearn.net"
    found = compare(*(load(shared_data / "networks" / name) for name in names))
    assert found.arcs.structural == 0 and found.kl_divergence < 1e-9
