import pytest

from metasift.engine.sifter import Sifter
from metasift.storage.search import EXCERPT, STRETCH, Search, search

FILLER = 2 * STRETCH + 500


@pytest.fixture(scope="module")
def store():
    with Sifter() as sifter:
        sifter.sift(
            {"id": "first", "text": "Сервер DOWN [100%]", "tags": ["a", 2, False], "label": "x"}
        )
        sifter.sift({"id": "second", "text": "server down, 1000", "paid": True, "label": "x"})
        sifter.sift([{"id": f"m{i}", "text": "filler", "n": i, "t": "u"} for i in range(FILLER)])
        sifter.sift({"id": "long", "text": "a" * 3 * EXCERPT + " needle", "t": 'say "hi"'})
        yield sifter.store


def pages(store, seconds=60, **filters):
    found = [search(store, Search(**filters), seconds=seconds)]
    while found[-1].next is not None:
        found.append(search(store, Search(**filters, before=found[-1].next), seconds=seconds))
    return [[hit.id for hit in page.items] for page in found]


@pytest.mark.parametrize(
    ("filters", "ids"),
    [
        ({"q": "down"}, ["second", "first"]),
        ({"q": "down сЕРВЕР"}, ["first"]),
        ({"q": "100%"}, ["first"]),
        ({"q": "С*"}, []),
        ({"q": "SECOND"}, ["second"]),
        ({"q": "' OR 1 --"}, []),
        ({"id": "m1"}, ["m1"]),
        ({"id": "nobody"}, []),
        ({"attribute": "n=17"}, ["m17"]),
        ({"attribute": "tags=2"}, ["first"]),
        ({"attribute": "tags=false"}, ["first"]),
        ({"attribute": "tags=0"}, []),
        ({"attribute": "paid=true"}, ["second"]),
        ({"attribute": 't=say "hi"'}, ["long"]),
        ({"truth": "x"}, ["second", "first"]),
        ({"outcome": "wrong"}, ["first"]),
        ({"outcome": "right", "label": "x"}, ["second"]),
        ({"max_confidence": 0, "route": "unsure"}, ["first"]),
        ({"until": 1}, []),
    ],
)
def test_filters(store, filters, ids):
    assert pages(store, **filters) == [ids]


@pytest.mark.parametrize("seconds", [0, 60])
def test_pages_hold_every_match_once(store, seconds):
    found = [id_ for page in pages(store, seconds, q="filler", limit=333) for id_ in page]
    assert found == [f"m{i}" for i in reversed(range(FILLER))]


def test_a_scan_that_runs_out_of_time_says_where_to_go_on(store):
    assert pages(store, seconds=0, q="down") == [[], [], ["second", "first"]]


def test_a_long_text_is_searched_whole_and_listed_short(store):
    (hit,) = search(store, Search(q="needle")).items
    assert (len(hit.text), hit.shortened) == (EXCERPT, True)
