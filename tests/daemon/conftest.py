import pytest

from tests.daemon.harness import running


@pytest.fixture
def daemon(tmp_path):
    with running(tmp_path) as started:
        yield started
