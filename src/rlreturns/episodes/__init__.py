"""Episodes: the type, reading them from logs, auditing their boundaries, and collecting them from Gymnasium.

Each name is imported on first use, so that `Episodes` needs NumPy alone and the command line's help not even that.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rlreturns.episodes.audit import Audit, check_log
    from rlreturns.episodes.collecting import collect
    from rlreturns.episodes.episodes import End, Episodes
    from rlreturns.episodes.findings import Finding, LogWarning
    from rlreturns.episodes.options import LogOptions
    from rlreturns.episodes.reading import read_episodes
    from rlreturns.episodes.returns import returns_table, write_returns
    from rlreturns.episodes.summary import Summary

_HOMES = {
    "Audit": "audit",
    "End": "episodes",
    "Episodes": "episodes",
    "Finding": "findings",
    "LogOptions": "options",
    "LogWarning": "findings",
    "Summary": "summary",
    "check_log": "audit",
    "collect": "collecting",
    "read_episodes": "reading",
    "returns_table": "returns",
    "write_returns": "returns",
}
__all__ = [
    "Audit",
    "End",
    "Episodes",
    "Finding",
    "LogOptions",
    "LogWarning",
    "Summary",
    "check_log",
    "collect",
    "read_episodes",
    "returns_table",
    "write_returns",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
