import shutil

import pytest

from tests.commands import decide
from tests.streams import tickets


@pytest.fixture(scope="package")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    decide(folder, tickets(150))
    return folder


@pytest.fixture
def state(trained, tmp_path):
    """A store that has learned 150 tickets."""
    return shutil.copytree(trained, tmp_path / "state")
