from tests.kafka import chaos


def test_nothing_is_lost_or_contradicted_under_kills_freezes_and_a_broker_restart(broker, tmp_path):
    result = chaos.run(broker, tmp_path, 6000)
    assert result.labels > 600
    assert (result.missing, result.conflicting) == (0, 0)
    assert (result.wrong_labels, result.relearned) == (0, 0)
