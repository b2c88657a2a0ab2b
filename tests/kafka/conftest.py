import os

import pytest

from tests.kafka.broker import Broker, missing_tool
from tests.kafka.harness import Stream


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    if reason := missing_tool():
        (pytest.fail if os.environ.get("REQUIRE_TOOLS") else pytest.skip)(reason)
    with Broker(tmp_path_factory.mktemp("kafka")) as started:
        yield started


@pytest.fixture
def stream(broker):
    with Stream(broker) as topics:
        yield topics
