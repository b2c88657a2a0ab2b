"""A website's visits, from a topic."""

from kafka import OffsetAndMetadata

from tests.daemon.harness import running
from tests.kafka.harness import eventually, query
from tests.links.clicks import by_plan, records, walks

LOG_LINE = b'192.0.2.1 - - [01/Aug/2024:09:00:00 +0000] "GET /logged?q=1 HTTP/1.1" 200 5'


def test_visits_are_learned_once_though_they_are_delivered_again(stream, tmp_path):
    stream.create("visits")
    settings = stream.settings(visits_topic=stream.topic("visits"))
    stream.send("visits", [*records(walks(100, by_plan)), b"\xff\xfe", None, LOG_LINE])

    def learned(daemon):
        return daemon.client.get("/v1/status").json()["parts"]["links"]["visits"]

    with running(tmp_path, settings) as daemon:
        eventually(lambda: learned(daemon) == 301)
        stream.wait_committed(303)
        reply = daemon.client.post("/v1/links/suggest", json={"page": "/", "plan": "p3"})
        assert reply.json()["links"][0]["page"] == "/plan/3"
    start = dict.fromkeys(stream.partitions("visits"), OffsetAndMetadata(0))
    stream.admin.alter_group_offsets(stream.group, start)
    stream.send("visits", [{"session": "last", "page": "/last"}])
    with running(tmp_path, settings) as daemon:
        stream.wait_committed(304)
        eventually(lambda: learned(daemon) == 302)
    assert query(tmp_path, "SELECT page FROM visits WHERE seq > 300") == [("/logged",), ("/last",)]
    ((origin,),) = query(tmp_path, "SELECT origin FROM dead_letters")
    assert origin.startswith("visit:")
