"""What can be learned about a function without calling it."""

import contextlib
import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from importlib.util import find_spec
from itertools import product
from numbers import Real
from types import CodeType
from typing import Any

from rlreturns.diagnosis import roles
from rlreturns.diagnosis.callee import Callee
from rlreturns.diagnosis.conventions import FLAGS, Convention
from rlreturns.diagnosis.signatures import annotations
from rlreturns.parameters import count, fraction

# For each kind of function: what its main output may be, and what else it may return beside that.
_RETURNS, _TD = ["returns", "returns less values"], ["TD errors", "TD targets"]
_GAE = ["GAE advantages", "lambda returns"]
KINDS = {
    "total": (["returns"], []),
    "returns": (_RETURNS, []),
    "td": (_TD, []),
    "gae": (_GAE, [*_RETURNS, *_TD, "one-step advantages over lambda returns"]),
    "n_step": (["n-step returns", "n-step advantages"], ["n-step reward sums"]),
    "vtrace": (
        ["V-trace advantages", "V-trace targets", "V-trace targets less values"],
        [*_TD, "V-trace one-step advantages"],
    ),
}
_CONTAINERS = {"numpy": ["numpy", "list"], "torch": ["torch", "list", "numpy", "torch list"], "jax": ["jax", "list"]}
_NAMES_A_DIFFERENCE = re.compile("(?!.*(return|target)).*(advantage|error|delta)", re.IGNORECASE)
_BATCH, _TIME = r"(b|bs|n|batch\w*|n\w*_envs)", r"(t|l|time\w*|seq\w*|\w*steps|\w*length)"


class Subject:
    """A function under test, with what the user said about it."""

    def __init__(
        self, function: Callable, mapping: Mapping[str, str], fixed: Mapping[str, Any], computes: str | None
    ) -> None:
        if computes is not None and computes not in KINDS:
            raise ValueError(f"computes must be one of {', '.join(KINDS)}, but got {computes!r}.")
        self.callee, self.computes = Callee(function, {*mapping, *fixed}), computes
        self.inner, parameters = self.callee.inner, self.callee.defaults
        self.name: str = getattr(self.inner, "__name__", type(self.inner).__name__)
        self.assumed = {name: value for name, value in roles.usual_values(parameters).items() if name not in fixed}
        self.fixed = self.assumed | {name: fixed[name] for name in fixed if name in parameters}
        self.candidates = roles.candidates(parameters, self.callee.outputs, mapping, self.fixed)
        self.flags_named = not FLAGS.isdisjoint(mapping.values())
        self._roles = {role for options in self.candidates.values() for role in options}
        self._given = self._given_settings(fixed, parameters)
        self._found = _settings_in(self._surroundings())
        self._check()

    def role_choices(self) -> Iterator[list[dict[str, str]]]:
        """Yield groups of ways to give each parameter a role: first those in which gamma is a plain number."""
        every = [dict(zip(self.candidates, chosen, strict=True)) for chosen in product(*self.candidates.values())]
        every = [choice for choice in every if _is_whole(list(choice.values()))]
        plain = [name for name, options in self.candidates.items() if options[0] == "gamma"]
        likely = [choice for choice in every if all(choice[name] == "gamma" for name in plain)]
        yield from filter(None, (likely, [choice for choice in every if choice not in likely]))

    def built_in(self, passed: set[str]) -> dict[str, Any]:
        """Return whichever of gamma, lam and n the function does not let verify choose, if it takes these roles."""
        found = {role: value for role, value in self._found.items() if role not in passed}
        if passed & {"discounts", "gammas"}:
            found.pop("gamma", None)
        return {**({} if "lam" in passed else {"lam": 1.0}), **found, **self._given}

    def quantities(self, convention: Convention) -> tuple[list[str], list[str]]:
        """Return what the main output may be under this convention, and what any others may be."""
        values = convention.has("values", "values_and_last")
        settings = {*convention.roles.values(), *self._given, *self._found}
        if self.computes:
            kinds = [self.computes]
        elif convention.has("log_ratios", "ratios", "log_target"):
            kinds = ["vtrace"]
        elif "n" in settings:
            kinds = ["n_step"]
        elif "lam" in settings and (values or convention.has("next_values", "td_errors")):
            kinds = ["gae"]
        elif not convention.has("next_values") and not values:
            kinds = ["returns"]
        elif re.search("td(?!_?1)|delta|bellman|one_?step", self.name, re.IGNORECASE):
            kinds = ["td"]
        else:
            kinds = ["returns"] if re.search("return|to_go|rtg", self.name, re.IGNORECASE) else ["returns", "td"]
        main, extra = ([quantity for kind in kinds for quantity in KINDS[kind][part]] for part in (0, 1))
        if values and kinds != ["gae"] and _NAMES_A_DIFFERENCE.match(self.name):
            extra += main
            main = [quantity for quantity in main if not quantity.endswith(("returns", "targets"))]
        advantages = values or convention.has("td_errors")
        return [quantity for quantity in main if advantages or quantity.endswith(("returns", "targets"))], extra

    def first_only(self, outputs: int) -> bool:
        """Whether a result of this many numbers is to be judged as one number, for the first step."""
        return self.computes == "total" or (self.computes is None and outputs == 1)

    def containers(self) -> Iterator[list[str]]:
        """Yield groups of array types: first of the frameworks that the code mentions, then of the others installed."""
        mentioned = self._mentions()
        patterns = {"torch": r"torch|\bTensor\b", "jax": r"jax|\bjnp\b|\bchex\b|\bflax\b"}
        likely = [name for name, pattern in patterns.items() if re.search(pattern, mentioned)]
        for name in dict.fromkeys([*likely, *_CONTAINERS]):
            if find_spec(name):
                yield _CONTAINERS[name]

    def loops_in_python(self) -> bool:
        """Whether the code seems to step through time by itself, and not with one of JAX's loops."""
        names = self._names()
        return bool(names & {"range", "reversed", "zip"}) and not names & {"scan", "fori_loop", "while_loop"}

    def documented_axis(self) -> int | None:
        """Return the time axis, if the docstring or the annotations give shapes of one kind only, such as (B, T)."""
        text = f"{inspect.getdoc(self.inner)} {annotations(self.inner)}"
        orders = [rf"[\[('\"]{a},? ?{b}[\])'\"]" for a, b in ((_TIME, _BATCH), (_BATCH, _TIME))]
        axes = [axis for axis, order in enumerate(orders) if re.search(order, text, re.IGNORECASE)]
        return axes[0] if len(axes) == 1 else None

    def _globals(self) -> dict[str, Any]:
        """Return what the code reads from its module and its closure."""
        found: dict[str, Any] = {}
        with contextlib.suppress(TypeError, ValueError):  # Not written in Python, or a closure not yet filled.
            found |= inspect.getclosurevars(self.inner).nonlocals
            found |= {name: value for name, value in self.inner.__globals__.items() if name in self._names()}
        return found

    def _names(self) -> set[str]:
        """Return the names and the keys that the code uses."""

        def within(code: CodeType) -> set[str]:
            keys = [item for item in code.co_consts if isinstance(item, str) and item.isidentifier()]
            inner = [within(item) for item in code.co_consts if isinstance(item, CodeType)]
            return set(code.co_names).union(keys, *inner)

        return within(self.inner.__code__) if hasattr(self.inner, "__code__") else set()

    def _surroundings(self) -> dict[str, Any]:
        """Return the constants that the code reads, such as GAMMA, self.args.gamma and config["gamma"]."""
        names, found = self._names(), self._globals()
        owners = [getattr(self.inner, "__self__", None), *found.values()]
        for _ in range(2):
            parts = [owner if isinstance(owner, dict) else getattr(owner, "__dict__", {}) for owner in owners]
            within = {name: part[name] for part in parts for name in sorted(names) if name in part}
            found, owners = found | within, list(within.values())
        return found

    def _mentions(self) -> str:
        used = [self.callee.function, *self._globals().values()]
        homes = [item.__name__ if inspect.ismodule(item) else getattr(item, "__module__", "") for item in used]
        return f"{homes} {self._names()} {annotations(self.inner)} {type(self.callee.function)}"

    def _given_settings(self, fixed: Mapping[str, Any], parameters: Mapping[str, Any]) -> dict[str, Any]:
        given: dict[str, Any] = {}
        for name, value in fixed.items():
            role = (self.candidates.get(name, ()) if name in parameters else roles.guess(name))[:1]
            if role in (("gamma",), ("lam",), ("n",)):
                given[role[0]] = count(name, value) if role == ("n",) else fraction(name, value)
            elif name not in parameters:
                raise ValueError(f"{self.name} has no parameter {name!r}. Its parameters are: {', '.join(parameters)}.")
        return given

    def _check(self) -> None:
        known = {*self._roles, *self._given, *self._found}
        if not known & {"rewards", "td_errors"}:
            raise ValueError(
                f"Cannot tell which parameter of {self.name} takes the rewards. Name it with --map NAME=rewards "
                "(mapping= in Python). If it reads them from self, pass the method of the class, not of an instance."
            )
        needs_lam = self.computes == "gae" or (re.search("gae|lambda_", self.name) and "values" in known)
        for role, example, needed in (("gamma", 0.99, not known & {"discounts", "gammas"}), ("lam", 0.95, needs_lam)):
            if needed and role not in known:
                raise ValueError(
                    f"{self.name} has no parameter for {role}. If it is built in, say what it is, as in "
                    f"--set {role}={example} (fixed={{{role!r}: {example}}} in Python). "
                    f"Otherwise use --map NAME={role}."
                )
        options = [one for one in self.candidates.values() if roles.REPEATABLE.isdisjoint(one)]
        if twice := [name for name, one in self.candidates.items() if options.count(one) > len(one)]:
            raise ValueError(
                f"{' and '.join(twice)} seem to stand for the same thing. Give their roles with --map NAME=ROLE "
                f"(mapping= in Python). The roles are: {', '.join(roles.ROLES)}."
            )


def _is_whole(chosen: list[str]) -> bool:
    """Whether these roles include the rewards, and give no two inputs the same meaning."""
    single = [role for role in chosen if role not in roles.REPEATABLE]
    return len(set(single)) == len(single) and ("rewards" in single or "td_errors" in single)


def _settings_in(constants: Mapping[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in constants.items():
        role = roles.guess(name)[:1]
        if role in (("gamma",), ("lam",)) and isinstance(value, Real) and 0 <= float(value) <= 1:
            found[role[0]] = float(value)
        elif re.fullmatch("n_?step", name, re.IGNORECASE) and isinstance(value, int) and value > 0:
            found["n"] = value
    return found
