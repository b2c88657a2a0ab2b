import random

from metasift.metanet.stream.rows import REGIMES
from metasift.metanet.tape import DECIDE, LEARN
from tests.model.drive import Driver, desk, errors, message

NIGHT = {"billing": "outage", "outage": "account", "account": "billing"}


def active(driver):
    return next(number for number, regime in driver.regimes().items() if regime["active"])


def test_a_regime_is_opened_and_the_old_one_recalled_unspoiled():
    driver, night, morning = Driver(), desk(300, 1, relabel=NIGHT), desk(100, 2)
    driver.train(desk(400))
    assert errors(driver.train(night), night) < 30
    assert active(driver) == 2
    assert errors(driver.train(morning), morning) <= 4
    assert active(driver) == 1
    assert [regime["labels"] for regime in driver.regimes().values()] == [500, 300]


def test_without_regimes_the_old_rules_are_learned_again():
    driver, morning = Driver(regimes=False), desk(100, 2)
    driver.train(desk(400) + desk(300, 1, relabel=NIGHT))
    assert errors(driver.train(morning), morning) > 8
    assert list(driver.regimes()) == [1]


def test_a_new_regime_borrows_what_an_old_one_knows():
    """Here the old rules are turned round, so words that the new regime never saw are known."""
    rng = random.Random(0)

    def sample(count, words, labels):
        chosen = rng.choices(words, k=count)
        return [message(f"word{n} thing{n}", labels[n % 2]) for n in chosen]

    driver = Driver()
    driver.train(sample(600, range(40), "ab") + sample(100, range(20), "ba"))
    assert active(driver) == 2
    assert driver.accuracy(sample(100, range(20, 40), "ba")) > 0.9


def test_noise_opens_no_regime():
    driver = Driver()
    driver.train(desk(10_000, noise=0.3))
    assert list(driver.regimes()) == [1]


def test_false_alarms_grow_rare():
    driver = Driver()
    driver.train(desk(10_000, 1, noise=0.3))
    assert driver.network.regimes.status["switches"][0] <= 10


def test_a_false_alarm_does_not_dull_a_model_that_is_nearly_always_right():
    driver = Driver()
    driver.train(desk(300) + desk(2, 1, relabel=NIGHT) + desk(300, 2))
    regimes = driver.network.regimes
    assert (regimes.status["switches"][0], list(driver.regimes())) == (1, [1])
    assert not regimes.pool["wariness"].any()


def test_late_labels_go_to_the_regime_of_their_time():
    driver, late = Driver(), desk(60, 3)
    driver.train(desk(300))
    driver.decide(late)
    driver.train(desk(200, 1, relabel=NIGHT))
    driver.run([(LEARN, each, each.label) for each in late])
    assert active(driver) == 2
    assert driver.regimes()[1]["labels"] == 360


def test_messages_that_give_the_regime_away_switch_it_before_any_label():
    def shift(count, seed, night):
        rng, stream = random.Random(seed), desk(count, seed, relabel=NIGHT if night else None)
        for each in stream:
            if rng.random() < 0.5:
                each.text += " pager moon" if night else " coffee sun"
        return stream

    driver, morning = Driver(), shift(200, 2, night=False)
    driver.train(shift(300, 0, night=False) + shift(300, 1, night=True))
    assert errors(driver.decide(morning), morning) < 20
    assert driver.verdicts.regimes[-1] == 1
    assert active(driver) == 2


def test_the_pool_is_bounded_and_loses_no_label():
    rng, driver = random.Random(0), Driver()
    topics = [f"topic{letter}" for letter in "abcdefghijkl"]
    for _ in range(REGIMES + 6):
        policy = dict(zip(topics, rng.sample("uvwxyz" * 2, 12), strict=True))
        stream = [message(f"{t} {n}", policy[t]) for n, t in enumerate(rng.choices(topics, k=300))]
        assert errors(driver.train(stream)[-100:], stream[-100:]) <= 15
    regimes = driver.regimes()
    assert len(regimes) <= REGIMES < max(regimes)
    assert sum(regime["labels"] for regime in regimes.values()) == 300 * (REGIMES + 6)


def test_regimes_that_come_to_agree_are_merged():
    driver = Driver()
    driver.train(desk(300) + desk(60, 1, relabel=NIGHT))
    assert len(driver.regimes()) == 2
    # Late labels of its own time lead the second regime back to the rules of the first.
    waiting = desk(1500, 2)
    driver.run([(DECIDE, each, None) for each in waiting])
    driver.train(desk(30, 3))
    driver.run([(LEARN, each, each.label) for each in waiting])
    driver.train(desk(900, 4))
    assert list(driver.regimes()) == [1]
    assert driver.accuracy(desk(200, 5)) > 0.98
