from metasift.config.load import load_settings
from metasift.config.reading import Reading
from metasift.messages.readers.read import read_events


def events_of(path, settings=None, **reading):
    loaded = load_settings(None, settings, environment={})
    return [event for batch in read_events(path, loaded, Reading(**reading)) for event in batch]
