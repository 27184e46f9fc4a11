"""What verify found, for people and for programs."""

import textwrap
from dataclasses import asdict, dataclass
from typing import Any

from rlreturns.diagnosis.roles import ROLES
from rlreturns.display.tables import cell_text, printable

_WIDTH = 110
_MOST_SHOWN = 12


@dataclass(frozen=True)
class Counterexample:
    """One thing that is wrong, with the smallest input found that shows it."""

    name: str
    title: str
    inputs: dict[str, Any]
    """The arguments, under the function's own parameter names."""
    output: str
    """What `expected` and `actual` are."""
    expected: Any
    actual: Any
    """The numbers that came back, or the error as text."""
    fix: str

    def __str__(self) -> str:
        inputs = "\n            ".join(f"{name} = {_show(value)}" for name, value in self.inputs.items())
        lines = [
            f"{self.title} [{self.name}]",
            f"  Input     {inputs}",
            f"  Expected  {_show(self.expected)}" + f"  ({printable(self.output)})" * bool(self.output),
            f"  Actual    {_show(self.actual)}",
            _wrap("  Fix       ", self.fix),
        ]
        return "\n".join(lines)


@dataclass(frozen=True, repr=False)
class Verdict:
    """The result of `verify`. It is true if the function passed, and prints as a report."""

    function: str
    computes: list[str]
    """What each output was taken to be."""
    arrays: str
    roles: dict[str, str]
    """What each parameter was taken to stand for."""
    checked: list[str]
    faults: list[Counterexample]
    warnings: list[Counterexample]
    notes: list[str]
    """What was assumed, and what could not be checked."""

    @property
    def passed(self) -> bool:
        """Whether no fault was found."""
        return not self.faults

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        """Return everything as plain lists and dictionaries."""
        return {"passed": self.passed, **asdict(self)}

    def __repr__(self) -> str:
        counts = [_counted(len(self.faults), "fault"), _counted(len(self.warnings), "warning")]
        head = f"{self.function} {'passed' if self.passed else 'FAILED'}: {', '.join(counts)}."
        reading = [_wrap("", f"Read as {' and '.join(self.computes)}, on {self.arrays}, with:")]
        width = max(map(len, self.roles))
        reading += [f"  {name:{width}}  {ROLES[role]}" for name, role in self.roles.items()]
        closing = [_wrap("Checked: ", ", ".join(self.checked) + "."), *(_wrap("Note: ", note) for note in self.notes)]
        findings = [*(f"Fault: {fault}" for fault in self.faults), *(f"Warning: {one}" for one in self.warnings)]
        return "\n\n".join([head, *findings, "\n".join(reading), "\n".join(closing)])


def _counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'s' * (count != 1)}"


def _wrap(label: str, text: str) -> str:
    indent = " " * len(label)
    return textwrap.fill(
        printable(text), _WIDTH, break_on_hyphens=False, initial_indent=label, subsequent_indent=indent
    )


def _show(value: Any) -> str:
    if not isinstance(value, list):
        return cell_text(value)
    items = [_show(item) for item in value]
    if len(items) <= _MOST_SHOWN:
        return f"[{', '.join(items)}]"
    if len(set(items)) == 1:
        return f"[{items[0]}] * {len(items)}"
    return f"[{', '.join([*items[:3], '...', *items[-3:]])}] ({len(items)} entries)"
