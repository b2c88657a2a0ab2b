import pytest

from metasift.config.capacity import Limit, parse_limit
from metasift.config.load import load_settings
from metasift.errors import SettingsError


@pytest.fixture
def toml(tmp_path):
    def write(text):
        (tmp_path / "m.toml").write_text(text, encoding="utf-8")
        return tmp_path / "m.toml"

    return write


def test_flags_beat_variables_which_beat_the_file(toml):
    file = toml('state = "file"\nreview_budget = 0.3\n[http]\nport = 1\nhost = "localhost"')
    variables = {"METASIFT_HTTP_PORT": "2", "METASIFT_STATE": "variable"}
    settings = load_settings(file, {"http.port": "3", "rules": None}, variables)
    assert (settings.http.port, settings.state, settings.review_budget) == (3, "variable", 0.3)
    assert settings.http.host == "localhost"


def test_lists_and_tables_come_from_variables():
    variables = {"METASIFT_FIELDS_TEXT": "subject, body", "METASIFT_COSTS": '{"a": {"b": 5}}'}
    settings = load_settings(environment=variables)
    assert settings.fields.text == ("subject", "body")
    assert settings.costs == {"a": {"b": 5}}
    assert load_settings(None, {"costs": '{"a": {"b": 5}}'}, {}).costs == settings.costs


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("review_budgit = 0.1", "review_budgit in .*did you mean review_budget"),
        ("[kafka]\ninput_topik = 'x'", "kafka.input_topik .*did you mean kafka.input_topic"),
        ("port = 80", "did you mean http.port"),
        ("[kafak]\ngroup = 'x'", "did you mean kafka.group"),
        ("review_budget = 2", "<= 1.0 - at `review_budget`"),
        ("capacity = ['urgent=lots']", "urgent=200/1h"),
        ("capacity = ['a=1/1h', 'A=2/1d']", "one route twice"),
        ("state = ", "cannot read settings .*line 1|end of document"),
    ],
)
def test_a_wrong_setting_is_named(toml, text, expected):
    with pytest.raises(SettingsError, match=expected):
        load_settings(toml(text), environment={})


def test_a_mistyped_variable_is_named_but_those_of_kubernetes_are_not():
    with pytest.raises(SettingsError, match="did you mean METASIFT_HTTP_PORT"):
        load_settings(environment={"METASIFT_HTTP_PROT": "1"})
    service = {"METASIFT_PORT": "tcp://127.0.0.1:8470", "METASIFT_SERVICE_HOST": "127.0.0.1"}
    assert load_settings(environment=service).http.port == 8470


def test_a_file_from_notepad_is_read(toml):
    assert load_settings(toml('\ufeffstate = "x"\r\n'), environment={}).state == "x"


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("urgent=200/1h", Limit("urgent", 200, 3600)),
        ("very high = 5 / 30 mins", Limit("very high", 5, 1800)),
        ("a=b=0/day", Limit("a=b", 0, 86400)),
        ("a=3/0.5s", Limit("a", 3, 0.5)),
    ],
)
def test_capacities(text, limit):
    assert parse_limit(text) == limit


@pytest.mark.parametrize("text", ["a=1/5", "a=1/0s", "=1/1h", "a=-1/1h", "a=1/100ms"])
def test_capacities_that_make_no_sense(text):
    with pytest.raises(ValueError, match="ROUTE=N/PERIOD"):
        parse_limit(text)


def test_a_file_from_powershell_is_read_from_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "token").write_text("t" * 16 + "\n", "utf-16", newline="\r\n")
    (tmp_path / "m.toml").write_text('[http]\ntoken_file = "~/token"\n', "utf-16", newline="\r\n")
    assert load_settings("~/m.toml", environment={}).http.tokens() == {"all": "t" * 16}


@pytest.mark.parametrize(
    ("name", "written", "clean"),
    [
        ("FIELDS_IGNORE", '["ssn", "card"]', "ssn,card"),
        ("STATE", "desk\r", "desk"),
        ("RETRAIN", "off", "false"),
        ("REVIEW_BUDGET", ".1", "0.1"),
    ],
)
def test_variables_are_read_as_people_write_them(name, written, clean):
    one, other = (load_settings(environment={f"METASIFT_{name}": v}) for v in (written, clean))
    assert one == other != load_settings(environment={})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("state = “desk”", "straight quotes"),
        ("state = desk\n", "needs quotes"),
        ('\nstate = "C:\\Users"\n', "single quotes"),
        ("retrain = False", "true or false"),
        ("semantic = true", "semantic.enabled"),
        ('state = ""', "state"),
        ('fields.ignore = "[ssn, card]"', "a,b"),
        ("costs.urgent.routine = inf", "costs"),
        ('fields.label = "text"', "holds the label"),
    ],
)
def test_a_slip_in_the_file_is_named(toml, text, cause):
    with pytest.raises(SettingsError, match=cause):
        load_settings(toml(text), environment={})


def test_a_route_finds_its_topic_in_any_letter_case(toml):
    kafka = load_settings(toml('kafka.route_topics = {billing = "desk"}'), environment={}).kafka
    assert (kafka.route_topic("Billing"), kafka.route_topic("outage")) == ("desk", None)
    with pytest.raises(SettingsError, match="one route twice"):
        load_settings(toml('kafka.route_topics = {a = "x", A = "y"}'), environment={})
