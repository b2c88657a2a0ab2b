"""The command line, run in this process."""

import json

from click.testing import CliRunner

from metasift.cli.main import main


def metasift(*arguments, input=None, code=0):
    """The result of a command that ends with `code`, and without a traceback."""
    result = CliRunner().invoke(main, list(map(str, arguments)), input, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def decide(state, records, *flags):
    """What `metasift filter` prints for the records."""
    printed = metasift("filter", "--state", state, *flags, input=as_lines(records)).stdout_bytes
    return list(map(json.loads, printed.splitlines()))
