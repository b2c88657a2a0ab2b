import pytest

from tests.readers.helpers import events_of


@pytest.fixture
def read(tmp_path):
    """The events of a file with this content."""

    def read(content, name="input.csv", settings=None, **reading):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return events_of(path, settings, **reading)

    return read
