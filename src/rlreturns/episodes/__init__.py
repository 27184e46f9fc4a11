"""Episodes: the type, reading them from logs, auditing their boundaries, and collecting them from Gymnasium."""

from rlreturns.episodes.episodes import End, Episodes

__all__ = ["End", "Episodes"]
