"""Testing someone's own returns or advantages."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rlreturns.diagnosis import probes
from rlreturns.diagnosis.arrays import CONTAINERS, LAYOUTS
from rlreturns.diagnosis.conventions import Call, Convention
from rlreturns.diagnosis.discovery import Reading, discover, is_input
from rlreturns.diagnosis.faults import FAULTS, Fault
from rlreturns.diagnosis.judging import LONG, Mismatch, Output, judge, shrink, standardised
from rlreturns.diagnosis.probes import Probe
from rlreturns.diagnosis.report import Counterexample, Verdict
from rlreturns.diagnosis.rollouts import Rollout
from rlreturns.diagnosis.subject import Subject


def verify(
    function: Callable,
    mapping: Mapping[str, str] | None = None,
    *,
    fixed: Mapping[str, Any] | None = None,
    computes: str | None = None,
    axis: int | None = None,
    autoreset: bool = False,
    strict: bool = False,
) -> Verdict:
    """Run a function for returns, n-step returns, TD errors, GAE or V-trace on telling inputs, and name its faults.

    Its parameters' names say what to pass, and trial calls say whether it wants lists, NumPy, PyTorch or JAX, and in
    which layout. The result is true if the function passed, so `assert rr.verify(my_gae)` is a whole test.

    Args:
        mapping: Roles for parameters whose names do not tell, such as `{"x": "rewards"}`.
        fixed: Values for other parameters. Also a gamma, lam or n that is built into the function.
        computes: Insist on "returns", "n_step", "td", "gae" or "vtrace" for every step, or on "total", the return from
            the start. Normalised results then do not pass.
        axis: The time axis of your batches: 0 for time first, -1 for time last.
        autoreset: Whether your rollouts hold the filler rows of Gymnasium's next-step autoreset.
        strict: Whether warnings count as faults.
    """
    if not callable(function):
        raise ValueError(f"verify needs a function, but got a {type(function).__name__}. Pass it without calling it.")
    if axis not in (None, 0, 1, -1):
        raise ValueError(f"axis must be 0 for time first, or -1 for time last, but got {axis!r}.")
    subject = Subject(function, mapping or {}, fixed or {}, computes)
    reading = discover(subject, autoreset)
    examination = _Examination(subject, reading)
    examination.run(subject.documented_axis() if axis is None else abs(axis), axis_stated=axis is not None)
    findings = examination.findings.values()
    convention, form = reading.convention, reading.convention.form
    shifted = convention.rows.startswith("starts")
    assumed = [f"It was given {name}={value!r}." for name, value in subject.assumed.items()]
    return Verdict(
        function=subject.name,
        computes=[_label(output) for output in examination.outputs],
        arrays=f"{CONTAINERS[form.container]}, {LAYOUTS[form.layout]}",
        roles={name: "starts" if shifted and role == "done" else role for name, role in convention.roles.items()},
        checked=list(examination.checked),
        faults=[finding for finding, mild in findings if strict or not mild],
        warnings=[finding for finding, mild in findings if mild and not strict],
        notes=[*assumed, *_notes(convention), *examination.notes],
    )


class _Examination:
    """Tries the probes in an order in which one fault does not get reported again as several others."""

    def __init__(self, subject: Subject, reading: Reading) -> None:
        self.convention = reading.convention
        self.outputs = reading.outputs or (
            Output("", subject.quantities(self.convention)[0][0], subject.first_only(0)),
        )
        self.findings: dict[str, tuple[Counterexample, bool]] = {}
        self.checked: dict[str, None] = {}
        self.notes: list[str] = []

    def run(self, axis: int | None, axis_stated: bool) -> None:
        if not (
            self._repeats() and self._flags_upright() and self._passes(probes.PLAIN) and self._passes(probes.DECIMALS)
        ):
            self.notes.append("Mend this first: the other checks build on it.")
            return
        end = self._passes(probes.END)
        if all([self._passes(probes.TERMINATION), self._passes(probes.TIME_LIMIT)]):
            self._passes(probes.BOTH_FLAGS)
            if end and self._passes(probes.LAST_TERMINATION):
                self._passes(probes.NAN)
        self._masks(end)
        self._passes(probes.DURATIONS)
        self._number_types()
        self._batches(axis, axis_stated)
        if self._sound():
            all(self._passes(probe) for probe in probes.random_probes())
        self._habits()

    def _sound(self) -> bool:
        return all(mild for _, mild in self.findings.values())

    def _passes(self, probe: Probe, mild: bool = False) -> bool:
        if not self.convention.takes(probe.needs):
            return True
        self.checked[probe.topic] = None
        found = judge(self.convention, self.outputs, probe)
        if found and found.fault.name not in self.findings:
            slow = mild and len(probe.rollout) > LONG and self.convention.form.container == "jax"
            self._record(found if slow else shrink(self.convention, self.outputs, probe, found), mild)
        return not found

    def _record(self, found: Mismatch, mild: bool = False) -> None:
        call, output, expected = found.call, found.output, found.expected
        actual: Any = call.error or (f"shape {call.shapes[0]}" if call.shapes else "no numbers")
        if output.name in call.outputs:
            rows = call.outputs[output.name].reshape(-1) if expected.ndim == 1 else call.outputs[output.name]
            if output.normalised:
                rows, expected = standardised(rows), standardised(expected)
            actual = rows.item() if rows.size == 1 and output.first_only else rows.tolist()
        label = _label(output) + ", a row for each sequence" * (expected.ndim > 1)
        shown = expected.item() if output.first_only and expected.size == 1 else expected.tolist()
        self._add(found.fault, call, label, shown, actual, mild)

    def _add(self, fault: Fault, call: Call, output: str, expected: Any, actual: Any, mild: bool = False) -> None:
        finding = Counterexample(fault.name, fault.title, call.inputs, output, expected, actual, fault.fix)
        self.findings.setdefault(fault.name, (finding, mild or fault.warning))

    def _call(self, *rollouts: Rollout, convention: Convention | None = None) -> Call:
        convention = convention or self.convention
        return convention.call([convention.settle(r) for r in rollouts])

    def _repeats(self) -> bool:
        first, second = (self._call(probes.PLAIN.rollout) for _ in range(2))
        results = [
            [rows[0].tolist() for rows in call.outputs.values()] or list(call.shapes) for call in (first, second)
        ]
        if repr(results[0]) != repr(results[1]):
            self._add(FAULTS["keeps-state"], second, "as in the call before", list(results[0][0]), list(results[1][0]))
        return not self.findings

    def _flags_upright(self) -> bool:
        """Inverted flags spoil even an input that has none set, where they would pass for another fault."""
        found = self.convention.takes("terminations") and judge(self.convention, self.outputs, probes.INVERTED)
        return not (found and found.explained) or self._passes(probes.INVERTED)

    def _masks(self, end_is_right: bool) -> None:
        if self.convention.takes("terminations") and self._sound():
            self._passes(probes.FILLER)
        self._passes(probes.GAP)
        if end_is_right:
            self._passes(probes.PADDING)
        if self.convention.takes("gaps"):
            call = self._call(probes.OUTCOME)
            rows = call.outputs.get(self.outputs[0].name)
            if rows is not None and not rows[0, :2].any():
                self._add(FAULTS["outcome-on-masked-step"], call, "", "an error, or the reward kept", rows[0].tolist())

    def _number_types(self) -> None:
        on_tensors = self.convention.form.container not in ("numpy", "list")
        own_storage = any(role == "rewards" and "." in name for name, role in self.convention.roles.items())
        self._passes(probes.INTEGERS, mild=on_tensors or own_storage)
        if self.convention.form.layout != "step" and all(map(self._passes, probes.LONG)) and on_tensors:
            self._passes(probes.BFLOAT16, mild=True)

    def _batches(self, axis: int | None, axis_stated: bool) -> None:
        convention, form = self.convention, self.convention.form
        if form.layout == "step" or not self._sound():
            return
        if form.batched:
            self._try_batch(convention, probes.BATCH, "sequences-mixed", may_raise=True)
        told = (0, 1) if convention.has("axis", "batch_first") else () if axis is None else (axis,)
        for time_axis in told or (() if form.batched else (0, 1)):
            layout = ("TN", "NT")[time_axis] + "1" * form.layout.endswith("1")
            batched = replace(convention, form=replace(form, layout=layout, copies=1))
            if told:
                upright = self._try_batch(batched, probes.SQUARE, "time-axis", may_raise=not axis_stated)
            else:
                unflagged = [r.where(r.done, terminated=False) for r in probes.BATCH]
                upright = self._try_batch(batched, unflagged, None, may_raise=True)
            # Untold, it may be meant for one sequence, and take a batch without flags only by chance.
            if upright and self._try_batch(batched, probes.BATCH, "sequences-mixed", may_raise=True, mild=not told):
                self.notes += [f"It is right on batches {LAYOUTS[layout]} too."] * (not told)
        if "batches" not in self.checked:
            self.notes.append(
                "Batches were not checked. To check them, give their time axis with --axis (axis= in Python)."
            )

    def _try_batch(
        self, convention: Convention, rollouts: list[Rollout], fault: str | None, may_raise: bool, mild: bool = False
    ) -> bool:
        """Return whether the function is right on a batch. If not, record `fault`."""
        if convention.autoreset:
            rollouts = [r.where(r.done, terminated=False) for r in rollouts]
        call = self._call(*rollouts, convention=convention)
        if call.error and may_raise:
            return False
        if fault:
            self.checked["batches"] = None
        for output in self.outputs:
            expected = np.array([output.expected(convention, convention.settle(r)) for r in rollouts])
            actual, steps = call.outputs.get(output.name), np.ones(expected.shape[1], dtype=bool)
            flattened = (expected.size,) in call.shapes
            orders = [] if actual is None else [actual, *_other_orders(actual) * flattened]
            if not any(
                all(output.agrees(*pair, steps) for pair in zip(rows, expected, strict=True)) for rows in orders
            ):
                if fault:
                    found = Mismatch(FAULTS["raises" if call.error else fault], rollouts[0], call, output, expected)
                    self._record(found, mild)
                return False
        return True

    def _habits(self) -> None:
        """Warn of what is right as far as it goes."""
        call = self._call(probes.TIME_LIMIT.rollout)
        judged = [output.name for output in self.outputs]
        if others := [name for name in call.outputs if name not in judged and not is_input(call, name)]:
            self.notes.append(f"Not recognised, and so not checked: {', '.join(others)}.")
        for name, after in call.changed.items():
            self._add(FAULTS["changes-input"], call, f"{name} after the call", call.inputs[name], after)
        if self.convention.at_truncation in ("own_value", "drop"):
            exact = replace(self.convention, at_truncation="bootstrap")
            if found := judge(exact, self.outputs, probes.TIME_LIMIT):
                found = shrink(exact, self.outputs, probes.TIME_LIMIT, found)
                self._record(found, mild=True)


def _other_orders(rows: np.ndarray) -> list[np.ndarray]:
    """Read a flattened batch again, as if it had been transposed first."""
    return [rows.T.reshape(rows.shape), rows.reshape(rows.shape[::-1]).T]


def _label(output: Output) -> str:
    what = f"the first of the {output.quantity}" if output.first_only else output.quantity
    what = "the return from the start" if what == "the first of the returns" else what
    return "normalised " * output.normalised + what + f" in {output.name}" * bool(output.name)


def _notes(convention: Convention) -> Iterator[str]:
    """Yield what the reading assumes, and what the function cannot be told."""
    if convention.rows.startswith("starts"):
        yield "A flag was taken to mark the first step of the next episode, as in CleanRL and Stable-Baselines3."
    if convention.rows.startswith("spare"):
        yield f"Every array has one more row than there are steps. The {convention.rows[6:]} reward is not used."
    if convention.autoreset:
        yield "A filler row was put after each episode, as Gymnasium's next-step autoreset does."
    if convention.done_is_terminated:
        yield "done was taken to mean terminated alone. If yours includes time limits, they count as terminations."
    if not convention.takes("terminations") and not convention.takes("time limits"):
        yield "It takes no end flags, so give it one episode at a time."
    elif not convention.takes("time limits"):
        yield (
            "It has one kind of end flag, so it treats a time limit as a termination. That is right only if you add "
            "gamma * V(final observation) to that step's reward first."
        )
    elif convention.at_truncation != "bootstrap":
        future = {
            "own_value": "the step's own value stands in for one, as in rsl_rl",
            "drop": "that step is dropped, as in Brax",
            "zero": "what would have followed counts as 0",
            "last_value": "the one bootstrap value serves for every cut",
        }[convention.at_truncation]
        yield f"It takes no final value for each time limit, so {future}."
    if convention.at_truncation == "drop" and convention.has("terminated"):
        yield "Set one flag only on a step that terminates just as it reaches the time limit."
    if convention.at_end == "own_value":
        yield "It takes no value for the state after the last step, so the last step's own value stands in for one."
    elif convention.at_end == "zero":
        yield "It takes no value for the state after the last step, so the last episode must be complete."
