import random

import pytest

from metasift.config.fields import Fields
from metasift.messages.types import Message
from metasift.metanet.experts.matcher import Matcher, aliases_of
from metasift.metanet.experts.parser import parse_condition


def matcher(*conditions, **options):
    return Matcher([parse_condition(text, "test", {}) for text in conditions], **options)


@pytest.mark.parametrize(
    ("condition", "passing", "failing"),
    [
        ("text CONTAINS refund", ["REFUND!", "a refund."], ["refunds", "", "re fund"]),
        ('text CONTAINS "log in"', ["Log\n in", "log log in"], ["in log", "log", "login"]),
        ('text CONTAINS "don\'t"', ["Don’t", "don't"], ["don t"]),
        ("text CONTAINS £", ["win £100"], ["win 100"]),
        ("text CONTAINS ВОЗВРАТ", ["нужен возврат"], ["возвраты"]),
        ("text CONTAINS 退款", ["我要退款。"], ["款退"]),
        ("text CONTAINS café", ["cafe\u0301"], ["cafe"]),
        ("text IS MISSING", [""], ["a"]),
    ],
)
def test_words_and_phrases(condition, passing, failing):
    found = matcher(condition).matches([Message("", text) for text in [*passing, *failing]])
    assert found[0].tolist() == [True] * len(passing) + [False] * len(failing)


@pytest.mark.parametrize(
    ("condition", "passing", "failing"),
    [
        ("X >= 3", [3, 3.5, "4", [1, 9]], [2.999, "high", None, "1_000", 10**400]),
        ("x > 3", [3.0000001], [3]),
        ("x = Web", ["web", " WEB ", ["mail", "web"]], ["webs", None]),
        ("x = 3", [3, 3.0, "3", "3.0"], [4, "03"]),
        ("x = 007", ["007"], [7, "7"]),
        ("x = 9007199254740993", [9007199254740993], [9007199254740992]),
        ("x", [True, "true", "Yes", 1], [False, "no", 0, None]),
        ("x != web", ["mail", 1], ["web", None]),
        ("NOT x = web", ["mail", None], ["web"]),
        ("x IS MISSING", [None], [0, False]),
        ('x CONTAINS "example.org"', ["ann@Example.org", ["a", "example.org"]], ["example", None]),
    ],
)
def test_attributes(condition, passing, failing):
    messages = [Message("", "", {} if x is None else {"x": x}) for x in [*passing, *failing]]
    expected = [True] * len(passing) + [False] * len(failing)
    assert matcher(condition).matches(messages)[0].tolist() == expected
    assert [matcher(condition).matches([message])[0, 0] for message in messages] == expected


def test_a_phrase_does_not_run_on_into_the_next_message():
    found = matcher('text CONTAINS "log in"').matches([Message("", "log"), Message("", "in")])
    assert not found.any()


def test_the_text_goes_by_the_name_of_its_field_too():
    body = matcher("Body CONTAINS refund", aliases=aliases_of(Fields(text=("body",))))
    assert body.matches([Message("", "refund")]).all()


def test_the_first_second_of_1970_is_a_time():
    found = matcher("ts < 5", "ts IS MISSING").matches([Message("", "", {}, 0.0), Message("", "")])
    assert found.tolist() == [[True, False], [False, True]]


def test_random_conditions_agree_with_python():
    rng = random.Random(0)

    def condition(depth):
        if depth == 0:
            n = rng.randrange(5)
            return rng.choice(
                [
                    (f"text CONTAINS w{n}", f"'w{n}' in words"),
                    (f"a < {n}", f"a < {n}"),
                    (f"b IN ({n}, 2)", f"b in ({n}, 2)"),
                ]
            )
        form = rng.choice(["({} and {})", "({} or {})", "(not {} or {} and {})"])
        parts = [condition(rng.randrange(depth)) for _ in range(3)]
        return tuple(form.format(*side) for side in zip(*parts, strict=True))

    pairs = [condition(4) for _ in range(60)]
    rows = [{"a": rng.randrange(5), "b": rng.randrange(5)} for _ in range(150)]
    words = [[f"w{n}" for n in rng.sample(range(6), 2)] for _ in rows]
    messages = [Message("", " ".join(w), row) for w, row in zip(words, rows, strict=True)]
    expected = [
        [eval(code, {"words": w, **row}) for w, row in zip(words, rows, strict=True)]
        for code in (compile(python, "", "eval") for _, python in pairs)
    ]
    assert matcher(*(rule for rule, _ in pairs)).matches(messages).tolist() == expected
