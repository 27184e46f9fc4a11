"""Runs and episodes with one array for each field, on which NumPy is several times faster than on records."""

from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from rlreturns.episodes.keys import Records

_BLOCK = 1 << 12  # Records that stay in the processor's cache while each of their fields is copied.


class Columns:
    """Arrays of one length. Like records, they are indexed by a field's name, or by a slice, a mask or indices."""

    def __init__(self, **fields: NDArray[Any]) -> None:
        self._fields = fields

    @classmethod
    def of(cls, records: Records) -> Columns:
        """Take records apart."""
        fields = {name: np.empty(len(records), records.dtype[name]) for name in records.dtype.names or ()}
        for start in range(0, len(records), _BLOCK):
            block = records[start : start + _BLOCK]
            for name, field in fields.items():
                field[start : start + _BLOCK] = block[name]
        return cls(**fields)

    def records(self) -> Records:
        """Put the fields together, for storing or concatenating."""
        records = np.empty(len(self), [(name, field.dtype) for name, field in self._fields.items()])
        for name, field in self._fields.items():
            records[name] = field
        return records

    def __len__(self) -> int:
        return len(next(iter(self._fields.values())))

    @overload
    def __getitem__(self, which: str) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, which: slice | NDArray[Any]) -> Columns: ...
    def __getitem__(self, which: Any) -> Any:
        if isinstance(which, str):
            return self._fields[which]
        if isinstance(which, np.ndarray) and which.dtype == bool:
            which = np.flatnonzero(which)
        return Columns(**{name: field[which] for name, field in self._fields.items()})

    def __setitem__(self, name: str, values: NDArray[Any]) -> None:
        self._fields[name] = values
