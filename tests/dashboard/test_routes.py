import re

from tests.daemon.harness import running
from tests.dashboard.visiting import send, teach


def test_the_page_has_a_strict_policy_and_its_files_can_be_cached(daemon):
    page = daemon.client.get("/")
    policy = page.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert not re.search(r"unsafe|data:|http|\*", policy)
    for path in "/", "/dashboard.js", "/dashboard.css", "/icon.svg":
        tag = daemon.client.get(path).raise_for_status().headers["etag"]
        assert daemon.client.get(path, headers={"If-None-Match": tag}).status_code == 304


def test_waiting_and_quality_follow_the_labels(tmp_path):
    with running(tmp_path, {"review_budget": 1, "capacity": "a=1/1h"}) as daemon:
        assert daemon.client.get("/v1/quality").json() == {"scored": 0}
        teach(daemon, [{"id": "first", "text": "apples", "label": "a"}])
        routes = [send(daemon, {"id": id_, "text": "apples"})["route"] for id_ in "wxyz"]
        teach(daemon, [{"id": id_, "label": label} for id_, label in ("wb", "wa", "xb", "ya")])
        teach(daemon, [{"id": "y", "label": None}])
        daemon.client.post("/v1/messages", content="{broken")
        assert daemon.client.get("/v1/waiting").json() == {
            "review": 2,
            "deferred": routes.count("deferred"),
            "dead_letters": 1,
            "most": 1000,
        }
        assert "deferred" in routes
        quality = daemon.client.get("/v1/quality").json()
        assert quality["confusion"] == {"a": {"": 1, "a": 1}, "b": {"a": 1}}
