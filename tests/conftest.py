from types import SimpleNamespace

import pytest

from rlreturns.cli.main import main


@pytest.fixture
def cli(capsys):
    """Run a command in this process, and return its exit `code` and what it printed on `out` and `err`."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code or 0, out=printed.out, err=printed.err)

    return run
