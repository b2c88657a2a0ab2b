"""`metasift net`."""

import io
import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from metasift.cli._net import learn
from metasift.metanet.network.learning import METHODS
from metasift.networks import Network, Node, load, save
from tests.commands import metasift
from tests.networks.models import asia, r_model

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(asia(), "asia.bif")
    asia().sample(7200).to_csv("asia.csv", index=False)


def net(line, code=0):
    return metasift("net", *shlex.split(line), code=code)


def answer(line):
    return json.loads(net(f"{line} --json").stdout)


def test_learn_then_query():
    assert answer("learn asia.csv --out m.bif")["nodes"] == 8
    posterior = answer("query m.bif --target lung --given smoke=yes --given xray=yes")
    expected = asia().query("lung", {"smoke": "yes", "xray": "yes"})
    assert posterior == pytest.approx(expected, abs=0.05)
    assert net("query asia.bif --target lung").stdout == "no   0.945000\nyes  0.055000\n"
    found = answer("compare asia.bif m.bif")
    assert len(found["missing"]) <= 1 and 0 < found["kl_divergence"] < 0.01


def test_a_column_of_numbers_with_a_unit_is_named():
    Path("t.csv").write_text("weight,size\n" + "".join(f"{n}.5 kg,{n}\n" for n in range(60)))
    (note,) = net("learn t.csv --out m.bif").stderr.splitlines()
    assert note.startswith("column 'weight': most rows have their own state")


def test_composed_and_decomposed_accents_are_one_state():
    Path("t.csv").write_text("place,n\ncaf\xe9,1\ncafe\u0301,1\nbar,2\n", encoding="utf-8")
    net("learn t.csv --out m.bif")
    assert answer("query m.bif --target place --given place=cafe\u0301") == {"bar": 0, "caf\xe9": 1}


def test_every_method_is_offered_and_the_heuristic_reports_its_work():
    assert learn.METHODS == METHODS
    found = answer("learn asia.csv --out m.bif --method heuristic")
    assert (found["iterations"], found["structures"]) == (28, 84)


def test_an_expert_draws_or_constrains_the_graph():
    net("learn asia.csv --out m.json --arc 'asia->tub->either' --arc 'lung -> either'")
    assert sorted(load("m.json").arcs) == [("asia", "tub"), ("lung", "either"), ("tub", "either")]
    net("learn asia.csv --out m.json --require 'asia->tub' --forbid 'smoke->lung' --ignore xray")
    arcs = load("m.json").arcs
    assert ("asia", "tub") in arcs and ("smoke", "lung") not in arcs


def test_states_stay_as_written_and_numbers_are_binned():
    states = ["None", "NA", "TRUE", "01", "1", ">=7", "very high", "高"]
    frame = pd.DataFrame({"a=b": states * 50, "size": [n % 8 * 100 + n / 10 for n in range(400)]})
    frame.to_csv("t.csv", index=False, sep=";", decimal=",")
    net("learn t.csv --out m.bif --cuts size=99,199,299,399,499,599,699")
    posterior = answer("query m.bif --target a=b --given size=320")
    assert sorted(posterior) == sorted(states) and posterior["01"] > 0.8
    assert answer("query m.bif --target size --given 'a=b=>=7'")["(499, 599]"] > 0.8


def test_a_table_is_queried_by_counting():
    frame = pd.read_csv("asia.csv")
    share = (frame["lung"][frame["smoke"] == "yes"] == "yes").mean()
    assert answer("query asia.csv --target lung --given smoke=yes")["yes"] == pytest.approx(share)


def test_predict_keeps_the_rows_and_names_what_it_could_not_use():
    Path("new.csv").write_text("who,Smoke ,XRAY\n=cmd(),yes,yes\n007,often,\n")
    result = net("predict asia.bif new.csv --target lung")
    found = pd.read_csv(io.StringIO(result.stdout), dtype={"who": str})
    assert found["who"].tolist() == ["'=cmd()", "007"]
    assert found["predicted lung"].tolist() == ["yes", "no"] and found["P(lung=yes)"][1] == 0.055
    assert "unused: who" in result.stderr and "'often'" in result.stderr


@pytest.mark.parametrize("name", ["new.csv", "new.jsonl"])
def test_predict_copies_ids_and_codes_as_they_are(name):
    Path("new.csv").write_text("account,version,smoke\n1234567890123456789,1.10,yes\n,2.0,no\n")
    Path("new.jsonl").write_text(
        '{"account": 1234567890123456789, "version": "1.10", "smoke": "yes"}\n'
        '{"version": "2.0", "smoke": "no"}\n'
    )
    rows = net(f"predict asia.bif {name} --target lung").stdout.splitlines()[1:]
    assert [row.split(",")[:2] for row in rows] == [["1234567890123456789", "1.10"], ["", "2.0"]]


def test_numbers_that_are_names_keep_their_spelling():
    Path("v.csv").write_text("version;load;crash\n" + "1.1;0,5;no\n1.10;1,5;yes\n" * 20)
    net("learn v.csv --nominal version --arc version->crash --out v.bif")
    assert load("v.bif").nodes["version"].states == ("1.1", "1.10")
    assert (
        net("predict v.bif v.csv --target crash").stderr
        == "error 0.0% on the 40 rows with a crash\n"
    )
    assert answer("score v.bif v.csv")["log_likelihood"] < -55


def test_samples_can_be_scored_and_are_safe_in_a_spreadsheet():
    save(Network([Node("a", ["=1+1", "-5"], [0.5, 0.5])]), "m.json")
    net("sample m.json --rows 100 --out s.csv")
    assert set(Path("s.csv").read_text().split()) == {"a", "'=1+1", "-5"}
    scores = answer("score m.json s.csv")
    assert scores["log_likelihood"] == pytest.approx(-69.314718) and scores["mdl"] > 60


def test_metanetworks():
    r_model().sample(6000).to_csv("r.csv", index=False)
    found = answer("learn r.csv --out m.json --meta rc --target Y --context R_X --ignore R_A")
    assert found["sets_relevance"] == [["R(X, Y)", "X"]]
    assert answer("query m.json --target Y --given X=2")["1"] == pytest.approx(0.7526, abs=0.04)
    assert "sets relevance" in net("draw m.json --target Y").stdout
    assert answer("show m.json --node 'R(X, Y)'")["rows"] == [[["no"], [1, 0]], [["yes"], [0, 1]]]
    assert answer("relevance r.csv --target Y --context R_X")["R_X=yes"]["X"] >= 0.9


def test_terminal_codes_in_names_stay_text():
    save(Network([Node("a\x1b[2J", ["\x1b[31mx", "y"], [0.5, 0.5])]), "m.json")
    for line in "show m.json", "sample m.json", "query m.json --target 'a\x1b[2J'":
        assert b"\\x1b[31mx" in net(line).stdout_bytes


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("query asia.bif --target lung --given either=no --given tub=yes", "impossible"),
        ("query asia.bif --target lung --given smoke=maybe", "'no', 'yes'"),
        ("query asia.bif --target lung --given smoke=no --given smoke=yes", "two different"),
        ("learn asia.csv --out m.txt", "ends in .bif, .json, .svg"),
        ("learn asia.csv --out m.bif --ignore smok", "'smoke'"),
        ("learn asia.csv --out m.bif --meta C", "name a target"),
        ("learn asia.csv --out m.bif --cuts smoke=2,1", "rising"),
        ("learn asia.csv --out m.bif --arc 'tub->lung->tub'", "cycle"),
    ],
)
def test_a_mistake_gets_one_line(line, problem):
    message = net(line, code=1).stderr
    assert problem in message and message.count("\n") == 1 and not Path("m.bif").exists()


@pytest.mark.parametrize("page", ["networks.md", "metanetworks.md"])
def test_the_manuals_examples_run(page):
    names, blocks = {}, re.findall(r"```(python|sh)\n(.*?)```", (DOCS / page).read_text(), re.S)
    assert len(blocks) >= 3
    for language, block in blocks:
        if language == "python":
            exec(block, names)
        for line in re.findall(r"^metasift net (.*?)(?: +#.*)?$", block, re.M):
            net(line)


@pytest.mark.parametrize(
    "line",
    [
        "net draw asia.bif --out ./asia.bif",
        "net sample asia.bif --out asia.bif",
        "net predict asia.bif asia.csv --target lung --out asia.bif",
        "net learn rows.json --out rows.json",
        "links profile rows.json --out rows.json",
        "links report rows.json --links asia.csv --html asia.csv",
    ],
)
def test_an_output_never_replaces_an_input_of_another_kind(line):
    Path("rows.json").write_text(json.dumps([{"user": 1, "item": 1, "rating": n} for n in (1, 5)]))
    before = {file: file.read_bytes() for file in Path().glob("*.*")}
    assert "would overwrite the input" in metasift(*line.split(), code=1).output
    assert before == {file: file.read_bytes() for file in before}


def test_score_names_the_values_that_it_leaves_out():
    table = Path("asia.csv")
    assert net("score asia.bif asia.csv").stderr == ""
    pd.read_csv(table).replace({"smoke": {"yes": "daily"}}).to_csv(table, index=False)
    assert "unknown values, such as 'daily', are gaps" in net("score asia.bif asia.csv").stderr


def test_predict_prints_the_same_table_as_it_writes():
    remark = "two\nlines,\ta\u00a0space and \u0645\u06cc\u200c\u0631\u0648\u0645"
    pd.DataFrame({"smoke": ["yes"], "remark": [remark]}).to_csv("t.csv", index=False)
    net("predict asia.bif t.csv --target lung --out p.csv")
    assert net("predict asia.bif t.csv --target lung").stdout_bytes == Path("p.csv").read_bytes()
    assert pd.read_csv("p.csv")["remark"].tolist() == [remark]


@pytest.mark.parametrize("other", ["Very high", "very\u00a0high"])
def test_learn_names_two_spellings_of_a_state_and_predict_takes_either(other):
    pd.DataFrame({"risk": ["very high", "low", other]}).to_csv("t.csv", index=False)
    assert "'very high'" in net("learn t.csv --out m.json").stderr
    save(Network([Node("risk", ["low", "very high"], [0.5, 0.5])]), "m.json")
    assert "on the 3 rows" in net("predict m.json t.csv --target risk").stderr


def test_cuts_need_numbers():
    assert "no numbers to cut" in net("learn asia.csv --out m.bif --cuts smoke=1", code=1).output
