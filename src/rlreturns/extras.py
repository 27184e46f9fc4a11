"""Optional dependencies, imported with the install command at hand."""

from importlib import import_module
from types import ModuleType


def require(module: str, *, extra: str) -> ModuleType:
    """Import `module`, or say which extra of rlreturns brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'This needs {error.name}, which is not installed. In the rlreturns checkout, run: pip install ".[{extra}]"'
        ) from error
