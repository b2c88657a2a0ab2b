import re

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metasift.errors import InputError
from metasift.metanet.experts.conditions import And, Compare, Contains, Missing, Not, OneOf, Or
from metasift.metanet.experts.grammar import KEYWORDS
from metasift.metanet.experts.parser import parse_rulebook, parse_rules
from metasift.metanet.experts.statements import Claim, Statement
from metasift.metanet.experts.writer import write_statement

LINE = (
    'IF priority >= 3 AND (text CONTAINS "refund" OR channel IN (email, web)) '
    "THEN billing 0.8, fraud 0.1 CONFIDENCE 0.9"
)
EITHER = Or((Contains("text", "refund"), OneOf("channel", ("email", "web"))))
STATEMENT = Statement(
    And((Compare("priority", ">=", 3), EITHER)),
    (Claim("billing", 0.8), Claim("fraud", 0.1)),
    0.9,
    line=1,
)


@pytest.mark.parametrize(
    "text",
    [
        LINE,
        LINE.lower(),
        f"\ufeff{LINE}\r\n\r\n",
        f'\t{LINE}  # it\'s "sure"\r# more',
        LINE.replace('"refund"', "“refund”"),
        LINE.replace('"refund"', "„refund“"),
        LINE.replace('"refund"', '"refund”'),
        LINE.replace('"refund"', "‘refund’"),
        LINE.replace('"refund"', "'refund'"),
        LINE.replace('"refund"', "« refund »"),
        LINE.replace('"refund"', "「refund」").replace("(", "（").replace(",", "，"),
        LINE.replace("0.8", "80%").replace("0.1", "10 %").replace("0.9", ".9"),
        LINE.replace("0.", "0,"),
        LINE.replace(" >= ", "≥").replace(" ", "\xa0"),
        LINE.replace(" THEN", "\u200b THEN"),
    ],
)
def test_a_file_as_people_save_it(text):
    assert parse_rules(text) == [STATEMENT]


A, B, C = (OneOf(name, ("true",)) for name in "abc")


@pytest.mark.parametrize(
    ("text", "condition"),
    [
        ("a OR b AND NOT c", Or((A, And((B, Not(C)))))),
        ("NOT (a OR b)", Not(Or((A, B)))),
        ("x < -1.5e3", Compare("x", "<", -1500)),
        ("x BETWEEN 1 AND 4 AND a", And((And((Compare("x", ">=", 1), Compare("x", "<=", 4))), A))),
        ("x <> 1", OneOf("x", ("1",), excluded=True)),
        ("x NOT IN (a, 'b c')", OneOf("x", ("a", "b c"), excluded=True)),
        ("x IS NOT NULL", Not(Missing("x"))),
        ("x = null OR y != NULL", Or((Missing("x"), Not(Missing("y"))))),
        ("x = 1 AND a", And((OneOf("x", ("1",)), A))),
        (
            "notes = android OR order.id = 7",
            Or((OneOf("notes", ("android",)), OneOf("order.id", ("7",)))),
        ),
        ("state = OR", OneOf("state", ("OR",))),
        ('"sent by" == ann@example.org', OneOf("sent by", ("ann@example.org",))),
        ("текст NOT CONTAINS возврат", Not(Contains("текст", "возврат"))),
        (
            "text CONTAINS ANY (退款, 'don't')",
            Or((Contains("text", "退款"), Contains("text", "don't"))),
        ),
        (r'text CONTAINS "#1 \"a\""', Contains("text", '#1 "a"')),
        ("size > small", OneOf("size", ("medium", "large"))),
    ],
)
def test_conditions(text, condition):
    rules = f"IF {text} THEN x\nDEFINE size AS small < medium < large"
    assert parse_rules(rules)[0].condition == condition


@pytest.mark.parametrize("end", ["x# a remark", "x #", "x # 2", "x 0.9#", '"x"#1'])
def test_a_comment_may_follow_a_class(end):
    assert parse_rules(f"IF a THEN {end}")[0].probabilities == {"x": 0.9}


def test_names_defaults_and_the_spelling_of_classes():
    first, second = parse_rules("Big refunds: IF a THEN Billing\n\nIF b THEN billing 0.5")
    assert (first.title, first.probabilities, first.confidence) == (
        "Big refunds",
        {"Billing": 0.9},
        0.8,
    )
    assert (second.title, second.probabilities) == ("line 3", {"Billing": 0.5})


@pytest.mark.parametrize(
    ("line", "column", "cause"),
    [
        ("IF a = 1", 9, "expected THEN"),
        ("a = 1 THEN x", 1, "expected IF"),
        ("IF a = 1 AND THEN x", 14, "found 'THEN'"),
        ("IF (a = 1 THEN x", 11, "expected ')'"),
        ('IF a = "b THEN x', 8, "never closed"),
        ("IF a = 1 order = 2 THEN x", 10, "needs quotes"),
        ("IF a > 1,000 THEN x", 9, "thousands separator"),
        ("IF a > high THEN x", 8, "expected a number"),
        ("IF a > 1e999 THEN x", 8, "expected a number"),
        ("IF a BETWEEN 5 AND 1 THEN x", 14, "lower end first"),
        ('IF a CONTAINS " " THEN x', 15, "nothing between"),
        ("IF a = email OR web THEN x", 17, "write a = web for a value"),
        ("IF b AND a = 1 OR 2 AND c THEN x", 19, "write a = 2 for a value"),
        ('IF a CONTAINS "b" AND "c" THEN x', 23, 'write a CONTAINS "c"'),
        ("IF a THEN x.", 11, "full stop"),
        ("IF a THEN C#", 12, "quote a name that has a #"),
        ("IF a THEN F# 0.8", 12, "quote a name that has a #"),
        ("IF a THEN team#2", 15, "quote a name that has a #"),
        ("IF a = C# THEN x", 9, "quote a name that has a #"),
        ("IF a THEN x 80", 13, "0 to 1"),
        ("IF a THEN x 0.8, y 0.3", 20, "add up to 1.1"),
        ("IF a THEN x 0.4, X 0.3", 18, "twice"),
        ("IF a THEN x, y", 11, "each needs a probability"),
        ("IF a THEN 0.8", 11, "expected a class"),
        ("IF a THEN CONFIDENCE 0.8", 11, "expected a class"),
        ("IF a THEN (b > 1) 0.8", 12, "expected a class"),
        ("IF a THEN x CONFIDENCE 101%", 24, "0 to 1"),
        ("IF size = huge THEN x", 11, "not one of the values"),
        ("IF size > large THEN x", 11, "no value"),
        ("DEFINE size AS a, b", 8, "already defined"),
        ("DEFINE n AS REAL FROM 2 TO 1", 28, "upper end"),
        ("DEFINE n AS INTEGER FROM 0.2 TO 0.8", 26, "whole numbers"),
        ("I\0F\0", 2, "UTF-8"),
        ("IF " + "NOT " * 5000 + "a THEN x", 20004, "nested deeper"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_error_gives_line_column_and_cause(line, column, cause):
    with pytest.raises(
        InputError, match=f"^my.rules, line 3, column {column}: .*{re.escape(cause)}"
    ):
        parse_rules(f"DEFINE size AS small < large\r\n\r\n{line}", "my.rules")


@pytest.mark.parametrize("text", ["IF a THEN x\n" * 2001, "#" * 1_000_001], ids=["lines", "size"])
def test_a_file_past_the_limits_is_refused(text):
    with pytest.raises(InputError, match="limit"):
        parse_rules(text)


PIECES = [*LINE.split(), *KEYWORDS, *"<(),:“'%\n"]


@given(st.lists(st.tuples(st.integers(0, 30), st.sampled_from(PIECES) | st.text(max_size=4))))
def test_any_edit_parses_or_says_where_it_fails(edits):
    words = LINE.split()
    for count, (at, piece) in enumerate(edits[:8]):
        words[at : at + count % 2] = [piece]
        try:
            assert all(statement.claims for statement in parse_rulebook(" ".join(words)).statements)
        except InputError as error:
            assert re.match(r"rules, line \d+, column \d+: \w", str(error))


letters = st.characters(exclude_categories=["C", "Zl", "Zp"])
names = st.text(letters, min_size=1, max_size=6).filter(lambda text: text == text.strip())
names |= st.sampled_from(["then", "NOT", "any", "0.5", "5%", "null", "a\\", '“"', "confidence"])
tests = (
    st.builds(Compare, names, st.sampled_from(["<", "<=", ">", ">="]), st.floats(-1e300, 1e300))
    | st.builds(OneOf, names, st.lists(names, min_size=1, max_size=3).map(tuple), st.booleans())
    | st.builds(Contains, names, names)
    | st.builds(Missing, names)
)


def joins(parts):
    several = st.lists(parts, min_size=2, max_size=3).map(tuple)
    return st.builds(Not, parts) | st.builds(And, several) | st.builds(Or, several)


@given(st.recursive(tests, joins, max_leaves=6), names, st.integers(0, 1000))
def test_what_is_written_is_read_back(condition, label, share):
    statement = Statement(condition, (Claim(label, share / 1000),), share / 1000, line=1)
    assert parse_rules(write_statement(statement)) == [statement]
    assert msgspec.json.decode(msgspec.json.encode(statement), type=Statement) == statement
