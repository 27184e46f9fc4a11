"""Finding the convention under which a function is right or, failing that, the one that best explains it.

Only readings that its signature leaves open are tried: a function that is handed the final values must use them.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from rlreturns.diagnosis import probes
from rlreturns.diagnosis.arrays import LAYOUTS, Form
from rlreturns.diagnosis.conventions import EACH_SEQUENCE, FLAGS, Call, Convention
from rlreturns.diagnosis.judging import Mismatch, Output, judge
from rlreturns.diagnosis.subject import Subject

_RIGHT, _EXPLAINED = 2, 1
_CROSSWISE = -0.5  # Any function seems to sum nothing if it is handed time on its batch axis.
_WRONG_TYPE = ("AttributeError", "TypeError", "AssertionError", "ValueError", "RuntimeError")
_NAMES_A_RESULT = re.compile(r"(advantage|adv|return|ret|target)s?$")
Choices = list[dict[str, str]]
Attempts = list[tuple[Convention, Call]]
_FIRST = (probes.PLAIN, probes.END)


@dataclass(frozen=True)
class Reading:
    """A convention, what each output is under it, and how well that fits."""

    convention: Convention
    outputs: tuple[Output, ...]
    fit: float


def discover(subject: Subject, autoreset: bool) -> Reading:
    """Return the best reading. It has no outputs if the function never returns one number for each step."""
    attempts: Attempts = []
    for containers in subject.containers():
        for choices in subject.role_choices():
            if readings := _best_form(subject, containers, choices, attempts):
                return max(_at_boundaries(readings, autoreset), key=lambda reading: reading.fit)
        if returned := [convention for convention, call in attempts if not call.error]:
            return Reading(returned[0], (), 0)
        if not str(attempts[0][1].error).startswith(_WRONG_TYPE):
            break  # Another framework's arrays would not help.
    _, call = attempts[0]
    passed = ", ".join(f"{name}={value}" for name, value in call.inputs.items())
    raise ValueError(
        f"{subject.name} raised an error on every kind of input. With {passed}, it was {call.error}\n"
        "If an input stands for something else, give its role with --map NAME=ROLE (mapping= in Python). "
        "If a field is missing, give its value, as in --set self.size=1 (fixed= in Python). "
        "Or verify a small function that takes arrays and calls yours."
    )


def _best_form(subject: Subject, containers: list[str], choices: Choices, attempts: Attempts) -> list[Reading]:
    """Return the readings that fit an episode without boundaries best, all in the first form that does as well."""
    best: list[Reading] = []
    fits: dict[Any, tuple[tuple[Output, ...], float]] = {}
    for form in _forms(subject, containers):
        readings = []
        for convention, calls in _running(subject, form, choices, attempts):
            # Most forms give the same numbers, and weighing those against every flaw is the slow part.
            numbers = tuple((name, rows.tobytes()) for call in calls for name, rows in call.outputs.items())
            key = (numbers, *convention.roles.values(), convention.at_end, form.batched)
            fits[key] = fits.get(key) or _identify(subject, convention, calls)
            readings.append(Reading(convention, *fits[key]))
            if calls[1].shapes not in ((), calls[0].shapes):  # Its result grows, and more calls would hide that.
                return readings[-1:]
        fit = max((reading.fit for reading in readings), default=-1)
        runs_plainly = best and best[0].convention.form.layout == "T" != form.layout
        if fit == _RIGHT or (fit > (best[0].fit if best else -1) and not runs_plainly):
            best = [reading for reading in readings if reading.fit == fit]
        if fit == _RIGHT:
            break
    told = [reading for reading in best if reading.convention.has("next_values", "final_values")]
    return told or best


def _forms(subject: Subject, containers: list[str]) -> Iterator[Form]:
    roles = {role for options in subject.candidates.values() for role in options}
    layouts = [layout for layout in LAYOUTS if layout != "step" or not roles & {"lam", "n", "step"}]
    flag_types = (bool, float, int) if roles & (FLAGS | {"starts", "mask", "padding"}) - {"discounts"} else (bool,)
    keeps = (False, True) if roles & set(EACH_SEQUENCE) else (False,)
    unrolls = subject.loops_in_python()
    for copies, layout, container, flags, keeps_time in product((1, 2), layouts, containers, flag_types, keeps):
        form = Form(container, layout, flags, keeps_time, copies, unrolls)
        if form.batched or copies == 1:
            yield form


def _running(
    subject: Subject, form: Form, choices: Choices, attempts: Attempts
) -> Iterator[tuple[Convention, list[Call]]]:
    """Yield each convention in this form under which the function gives an answer, with its first calls."""
    for roles in choices:
        base = Convention(subject.callee, roles, form, subject.fixed, subject.built_in(set(roles.values())))
        if form.layout == "step" and not base.has("next_values"):
            continue
        for layouts in _row_layouts(subject, base):
            ran = False
            for rows, at_end in product(layouts, _ends(base)):
                convention = replace(base, rows=rows, at_end=at_end)
                call = convention.call([convention.settle(probes.PLAIN.rollout)])
                attempts.append((convention, call))
                if call.outputs:
                    ran = True
                    yield convention, [call, convention.call([convention.settle(probes.END.rollout)])]
            if ran:
                break


def _row_layouts(subject: Subject, convention: Convention) -> Iterator[tuple[str, ...]]:
    """Yield ways to store the rows. Each group is tried only if the function cannot run with the one before."""
    last_flag = convention.has("last_done", "last_terminated", "last_truncated")
    yield ("starts",) if convention.has("starts") or (last_flag and not subject.flags_named) else ("ends",)
    if convention.form.layout == "step":
        return
    if convention.has(*FLAGS, "starts"):
        yield ("starts+1",)
    if convention.has("values_and_last") and not convention.has("next_values", "final_values", "last_value"):
        yield ("spare last", "spare first")


def _ends(convention: Convention) -> tuple[str, ...]:
    if convention.has("next_values", "last_value", "values_and_last"):
        return ("bootstrap",)
    if convention.has("final_values"):
        return ("bootstrap", "zero")
    return ("zero", "own_value") if convention.has("values") else ("zero",)


def _fit(mismatch: Mismatch | None) -> int:
    return _RIGHT if mismatch is None else _EXPLAINED * mismatch.explained


def _identify(subject: Subject, convention: Convention, calls: list[Call]) -> tuple[tuple[Output, ...], float]:
    """Say what each output is. The one that shows what the function is for comes first."""
    main, extra = subject.quantities(convention)

    def best(name: str, quantities: list[str]) -> tuple[Output, float]:
        numbers = calls[0].outputs[name][0]
        normalised = not subject.computes and _looks_normalised(numbers)
        options = [Output(name, quantity, subject.first_only(len(numbers)), normalised) for quantity in quantities]
        tried = list(zip(_FIRST, calls, strict=True))
        fits = [np.mean([_fit(judge(convention, [option], *pair)) for pair in tried]) for option in options]
        return options[np.argmax(fits)], float(max(fits))

    names = sorted(calls[0].outputs, key=lambda name: -calls[0].outputs[name].size)
    names = [name for name in names if calls[0].outputs[name].size == calls[0].outputs[names[0]].size]
    first, fit = max((best(name, main) for name in names), key=lambda pair: pair[1])
    mismatch = judge(convention, [first], probes.PLAIN, calls[0])
    if convention.form.batched and mismatch and mismatch.fault.name == "nothing-accumulated":
        return (first,), _CROSSWISE
    others = [quantity for quantity in (*main, *extra) if quantity != first.quantity]
    results = [name for name in names if name != first.name and not is_input(calls[0], name)]
    pairs = first.quantity.startswith(("GAE", "lambda", "V-trace"))
    outputs, fits = [first], [fit]
    for name in results:
        output, fit = best(name, others or main)
        again, fit_again = best(name, [first.quantity])
        if fit_again == _RIGHT > fit and (again.normalised != first.normalised or len(results) > 1):
            output, fit = again, fit_again
        # Beside advantages stand targets. Anything else that is not recognised may be a mask or a statistic.
        if fit == _RIGHT or (pairs and (len(results) == 1 or _NAMES_A_RESULT.search(name))):
            outputs.append(output)
            fits.append(fit)
    return tuple(outputs), min(fits[0], sum(fits) / len(fits))


def _looks_normalised(numbers: np.ndarray) -> bool:
    """Whether they have mean 0, or standard deviation 1 by NumPy's or PyTorch's count."""
    if len(numbers) < 3 or not np.isfinite(numbers).all() or not np.ptp(numbers):
        return False
    return bool(abs(numbers.mean()) < 1e-4 or min(abs(numbers.std(ddof=ddof) - 1) for ddof in (0, 1)) < 1e-3)


def is_input(call: Call, name: str) -> bool:
    """Whether an output is one of the inputs, handed back."""
    output = call.outputs[name][0]
    return any(np.array_equal(np.ravel(given)[: len(output)], output) for given in call.inputs.values())


def _at_boundaries(readings: list[Reading], autoreset: bool) -> Iterator[Reading]:
    """Yield the readings with each way to handle an episode's end, refitted there. Stops at one that is right."""
    for filler in (True,) if autoreset else (False, True):
        for reading in readings:
            for convention in _variants(replace(reading.convention, autoreset=filler)):
                tried = [probe for probe in probes.BOUNDARIES if convention.takes(probe.needs)]
                fit = np.mean([_fit(judge(convention, reading.outputs, probe)) for probe in tried] or [_RIGHT])
                if fit == _RIGHT or filler == autoreset:
                    yield Reading(convention, reading.outputs, float(fit))
                if fit == _RIGHT:
                    return


def _variants(convention: Convention) -> Iterator[Convention]:
    futures = ["bootstrap"]
    if convention.takes("time limits") and not convention.has("next_values", "final_values"):
        if convention.has("values", "values_and_last"):
            futures += [] if convention.autoreset else ["own_value", "drop", "last_value"]
        else:
            futures = ["zero", "last_value"]
    for future in futures:
        if future != "last_value" or convention.has("last_value"):
            yield replace(convention, at_truncation=future)
            if _reads_time_limits_apart(convention):
                yield replace(convention, at_truncation=future, done_is_terminated=True)


def _reads_time_limits_apart(convention: Convention) -> bool:
    """Whether `done` may mean terminated, which it may only if `truncated` has an effect of its own."""
    if not (convention.has("done", "not_done") and convention.has("truncated")) or convention.has("terminated"):
        return False
    apart, cut = replace(convention, done_is_terminated=True, autoreset=False), probes.TIME_LIMIT.rollout
    ignoring = replace(
        apart, roles={n: "terminated" if role == "truncated" else role for n, role in apart.roles.items()}
    )
    return repr(apart.call([cut]).outputs) != repr(ignoring.call([cut]).outputs)
