import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metasift.messages.features import (
    MOST_LINES,
    MOST_TOKENS,
    PAIR,
    SHAPE,
    SHAPES,
    WORD,
    featurize,
    token_span,
)
from metasift.messages.hashing import hash_texts
from metasift.messages.types import Message
from metasift.messages.unicode import normalize
from metasift.messages.words import split_words
from tests.model.drive import Driver, best, message


def tokens(text="", kind=None, **attributes):
    features = featurize([Message("m", text, attributes)])
    return {t for t, k in zip(features.tokens, features.kinds, strict=True) if kind in (None, k)}


def words(text):
    found = split_words([text])
    return [text[begin:end] for begin, end in zip(found.begins, found.ends, strict=True)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Disk full, again!", ["Disk", "full", ",", "again", "!"]),
        ("сервер недоступен", ["сервер", "недоступен"]),
        ("डिस्क भर गई", ["डिस्क", "भर", "गई"]),
        ("磁盘已满", ["磁", "盘", "已", "满"]),
        ("🔥🔥ok", ["🔥", "🔥", "ok"]),
        ("\0 \u200b\n", []),
    ],
)
def test_words_in_any_script(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Café résumé", unicodedata.normalize("NFD", "café RÉSUMÉ")),
        ("СЕРВЕР", "сервер"),
        ("Straße", "STRASSE"),
        ("ΟΔΟΣ", "οδος"),
        ("it’s “fine”", 'it\'s "fine"'),
    ],
)
def test_spellings_that_agree(one, other):
    assert tokens(one, WORD) == tokens(other, WORD)


def test_a_mark_tells_words_apart():
    assert not tokens("мой", WORD) & tokens("мои", WORD)


def test_overlapping_chinese_phrases_share_pairs():
    assert len(tokens("磁盘已满请处理", PAIR) & tokens("警告磁盘已满", PAIR)) == 3


def test_every_script_is_learnable():
    texts = ["сервер недоступен", "डिस्क भर गई", "磁盘已满请处理", "🔥🔥", "мой", "мои"]
    driver = Driver()
    driver.train([message(f"{text} {n}", text) for n in range(4) for text in texts])
    assert [best(d) for d in driver.decide([message(text) for text in texts])] == texts


def test_attribute_spellings_that_agree():
    assert tokens(Channel="Email", n=3, ok=True) == tokens(ok="true", n=3.0, channel="email")


def test_near_numbers_share_tokens_and_far_ones_do_not():
    blank = tokens()
    assert (tokens(n=1000.5) & tokens(n=1010.5)) - blank
    assert not (tokens(n=1000.5) & tokens(n=-1000.5)) - blank
    assert not (tokens(n=1000.5) & tokens(n=3.5)) - blank


def test_numbers_of_one_length_give_one_shape():
    assert tokens("call 1234 or 56 now", SHAPE) == tokens("call 9876 or 10 now", SHAPE)
    assert tokens("call 1234 or 56 now", SHAPE) != tokens("call 123 or 456 now", SHAPE)


@pytest.mark.parametrize("gap", ["\n", "\r\n", " \n", "\n\n  "])
def test_the_start_of_a_later_line_is_a_shape(gap):
    plain = tokens("see you Best wishes Ann", SHAPE)
    added = tokens(f"see you{gap}Best wishes Ann", SHAPE) - plain
    assert len(added) == 2
    assert added <= tokens("thanks\nbest wishes from Bo", SHAPE)


def test_many_lines_give_a_bounded_number_of_shapes():
    text = "\n".join(f"a{n} b{n}" for n in range(500))
    assert len(tokens(text, SHAPE)) <= SHAPES + 2 * MOST_LINES


def test_a_list_is_read_as_its_items():
    assert tokens(tags=["a", "b", "a"]) == tokens(tags="a") | tokens(tags="b")


def test_fingerprints_follow_content_alone():
    same = [Message("1", "hi", {"a": 1, "b": "x"}), Message("2", "hi", {"b": "x", "a": 1.0}, 5.0)]
    others = [Message("3", "hi", {"a": 2, "b": "x"}), Message("4", "ho", {"a": 1, "b": "x"})]
    prints = featurize(same + others).fingerprints.tolist()
    assert prints[0] == prints[1]
    assert len(set(prints)) == 3


def test_a_huge_text_gives_a_bounded_number_of_tokens():
    assert len(tokens(" ".join(f"word{n}abcdefghijklmnop" for n in range(50_000)))) <= MOST_TOKENS


def test_tokens_lead_back_to_their_characters():
    text = "🔥 disk full"
    features = featurize([Message("a", "first"), Message("b", text)])
    own = range(features.starts[1], features.starts[2])
    spans = {text[slice(*token_span(features, 1, i))] for i in own if features.kinds[i] == PAIR}
    assert spans == {"🔥 disk", "disk full"}


scalars = st.one_of(st.text(max_size=4), st.integers(), st.floats(), st.booleans())
attributes = st.dictionaries(
    st.text(max_size=3), scalars | st.lists(scalars, max_size=3), max_size=3
)


@given(st.lists(st.builds(Message, st.just("m"), st.text(st.characters()), attributes), max_size=5))
def test_a_row_does_not_depend_on_its_batch(messages):
    together = featurize(messages)
    for row, each in enumerate(messages):
        alone = featurize([each])
        own = together.tokens[together.starts[row] : together.starts[row + 1]]
        assert own.tolist() == alone.tokens.tolist()
        assert together.fingerprints[row] == alone.fingerprints[0]


def test_prose_in_an_attribute_is_read_when_there_is_no_text():
    assert tokens(kind=WORD, body="the disk is full", team="ops") == tokens(
        "the disk is full", WORD
    )


def test_a_long_run_of_marks_is_cut_before_it_is_sorted():
    text = normalize("a" + "\u0301\u0316" * 30_000)
    assert max(map(len, text.split("\u034f"))) <= 65
    assert normalize("e\u0301" * 100) == "é" * 100


def test_numerals_and_the_empty_name_have_hashes_of_their_own():
    hashes = hash_texts(["", *map(str, range(100_000))]).tolist()
    assert len({0, *hashes}) == len(hashes) + 1
