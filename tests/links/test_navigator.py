"""What the model learns, and that it is a function of the ordered visits alone."""

import doctest
from statistics import mean

import numpy as np
import pytest

from metasift.config.links import Links
from metasift.errors import InputError
from metasift.links import navigator as module
from metasift.links.evaluation import Leaders, evaluate
from metasift.links.navigator import Navigator
from metasift.links.visit import Visit
from metasift.messages.hashing import UNSALTED, hash_texts
from metasift.storage import snapshots
from tests.links.clicks import by_plan, first_choices, interleaved, walks

SMALL = Links(pages=256, sessions=64, table_megabytes=1)


def late_accuracy(visits, where):
    return mean(first_choices(visits, Navigator().follow(visits), where)[-300:])


def pages_of(links):
    return [link.page for link in links]


def test_the_example_in_the_docstring():
    assert doctest.testmod(module) == (0, 3)


def test_an_undeclared_field_selects_the_next_page():
    assert late_accuracy(interleaved(walks(600, by_plan)), lambda v: v.page == "/") > 0.97


def test_a_rare_value_of_a_mostly_constant_field_counts():
    def route(rng):
        phone = rng.random() < 0.04
        return ["/", "/app" if phone else "/docs"], {"device": "phone" if phone else "desktop"}

    visits = walks(3000, route)
    hits = first_choices(
        visits, Navigator().follow(visits), lambda v: v.fields["device"] == "phone"
    )
    assert all(hits[-50:])


def test_the_page_before_matters():
    def route(rng):
        way = rng.randrange(6)
        return [f"/from/{way}", "/hub", f"/to/{way}"], {}

    assert late_accuracy(walks(600, route), lambda v: v.page == "/hub") > 0.97


def test_a_field_that_names_a_page_is_followed_even_from_unseen_pages():
    def route(rng):
        goal = f"/goal/{rng.randrange(200)}"
        return [f"/start/{rng.random()}", goal], {"wanted": goal}

    assert late_accuracy(walks(1500, route), lambda v: v.page.startswith("/start")) > 0.95


def test_a_new_page_borrows_from_pages_like_it():
    visits = []
    for number in range(900):
        kind = f"kind{number * 7 % 6}"
        visits += [
            Visit(str(number), f"/item/{number}", {"kind": kind}),
            Visit(str(number), f"/{kind}", {"kind": "list"}),
        ]
    assert late_accuracy(visits, lambda v: True) > 0.97


def test_a_new_context_backs_off_to_the_page_and_a_new_page_to_popularity():
    navigator = Navigator()
    navigator.learn(walks(200, lambda rng: (["/", "/docs", "/faq"], {"plan": "free"})))
    assert pages_of(navigator.suggest(Visit("n", "/docs", {"plan": "unheard of"})))[0] == "/faq"
    assert set(pages_of(navigator.suggest(Visit("n", "/unseen")))) == {"/", "/docs", "/faq"}


def test_a_change_in_taste_is_followed():
    navigator = Navigator()
    navigator.learn(walks(5000, lambda rng: (["/", "/old"], {})))
    navigator.learn(walks(150, lambda rng: (["/", "/new"], {}), prefix="later"))
    assert pages_of(navigator.suggest(Visit("n", "/")))[0] == "/new"


@pytest.mark.parametrize("size", [1, 7, 500])
def test_batches_and_restarts_change_nothing(size):
    def route(rng):
        return [f"/{int(rng.paretovariate(0.4))}" for _ in range(5)], {"x": str(rng.random())}

    visits = interleaved(walks(700, route))
    expected, navigator, found = Navigator(SMALL).follow(visits), Navigator(SMALL), []
    for start in range(0, len(visits), size):
        found += navigator.follow(visits[start : start + size])
        if start % 1500 < size:
            state, navigator = snapshots.unpack(snapshots.pack(navigator.state())), Navigator(SMALL)
            assert navigator.restore(state)
    assert found == expected


def test_asking_changes_nothing_and_agrees_with_following():
    visits, asked = interleaved(walks(300, by_plan)), Navigator()
    for visit, expected in zip(visits, Navigator().follow(visits), strict=True):
        asked.suggest(visit, ["/plan/1", "/nowhere"])
        asked.learn([visit])
        others = [page for page in expected if page != visit.page]
        assert pages_of(asked.suggest(visit))[: len(others[:1])] == others[:1]


def test_candidates_all_come_back_and_nothing_else():
    navigator = Navigator()
    navigator.learn(walks(400, by_plan))
    visit = Visit("n", "/", {"plan": "p3"})
    offered = ["/zz", *(f"/help/{n}" for n in range(30)), "/aa", "/plan/3", "/plan/3"]
    links = navigator.suggest(visit, offered)
    assert sorted(pages_of(links)) == sorted(set(offered))
    assert pages_of([links[0], *links[-2:]]) == ["/plan/3", "/zz", "/aa"]
    assert sum(link.probability for link in links) == pytest.approx(1, abs=0.01)
    assert navigator.suggest(visit, []) == []
    with pytest.raises(InputError, match="more than 512"):
        navigator.suggest(visit, ["/"] * 513)


def test_memory_levels_off_and_busy_pages_outlast_a_flood_of_others():
    navigator, sizes = Navigator(SMALL), []
    for round_ in range(6):
        navigator.learn(walks(100, lambda rng: (["/", "/docs"], {}), prefix=f"busy{round_}-"))
        flood = walks(2500, lambda rng: ([f"/{rng.random()}" for _ in "abcd"], {}), seed=round_)
        navigator.learn(flood)
        sizes.append(sum(array.nbytes for array in navigator.state().values()))
    assert max(sizes) < 1.5 * 2**20
    assert navigator.pages == 256
    assert pages_of(navigator.suggest(Visit("n", "/")))[0] == "/docs"


def test_more_fields_than_slots_leave_the_weights_finite():
    def route(rng):
        return by_plan(rng)[0], {f"f{n}": f"/plan/{rng.randrange(8)}" for n in range(30)}

    navigator = Navigator()
    assert all(len(pages) == 5 for pages in navigator.follow(walks(400, route))[30:])
    assert np.isfinite([link.probability for link in navigator.suggest(Visit("n", "/"))]).all()


def test_a_state_of_other_sizes_is_declined():
    assert not Navigator(SMALL).restore(Navigator(Links(pages=64, sessions=64)).state())


def test_pages_with_like_names_stay_apart():
    navigator = Navigator()
    navigator.learn([Visit(session, page) for session in "ab" for page in ("/", "B11", "x", "C1")])
    assert navigator.pages == 4


def test_a_state_from_before_the_salt_keeps_its_pages(monkeypatch):
    assert hash_texts(["/docs", "billing"], UNSALTED).tolist() == [
        13128479938370868638,
        12646766232058527891,
    ]
    with monkeypatch.context() as patch:
        patch.setattr(module, "SALT", UNSALTED)
        old = Navigator()
    old.learn([Visit(session, page) for session in "ab" for page in ("/", "/docs")])
    state = {name: array for name, array in old.state().items() if name != "salt"}
    for _ in range(2):
        new = Navigator()
        assert new.restore(state)
        assert new.suggest(Visit("c", "/")) == old.suggest(Visit("c", "/")) != []
        state = new.state()


def test_leaders_are_the_most_counted():
    leaders = Leaders()
    for page in "abcbcdcdddd":
        leaders.add(page)
    assert leaders.pages == ("d", "c", "b", "a")


def test_evaluation_of_a_stream_worked_by_hand():
    visits = [Visit(session, page) for session in "123" for page in "ab"]
    found = evaluate([visits], Links(suggestions=1))
    assert (found.visits, found.clicks) == (6, 3)
    _, markov, popularity = found.scores
    assert (markov.hit_rate, markov.reciprocal_rank) == (2 / 3, 2 / 3)
    assert (popularity.hit_rate, popularity.reciprocal_rank) == (0, 1 / 3)
