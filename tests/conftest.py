import os
from types import SimpleNamespace

import pytest
import torch

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # Read when Triton is first imported, which a peer may do in any test module.


@pytest.fixture
def cli(capsys):
    """Run a command in this process, and return its exit `code` and what it printed on `out` and `err`."""
    from rlreturns.cli.main import main  # The GPU tests run where the command line cannot.

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code or 0, out=printed.out, err=printed.err)

    return run
