"""The faults that verify can name: how to tell each, and how to mend it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rlreturns.diagnosis import flaws
from rlreturns.diagnosis.flaws import Flaw, altered, leaks, shifted_flags, short_window, zeroed


@dataclass(frozen=True)
class Fault:
    """A kind of mistake. One without `flaws` is named after the input that shows it."""

    name: str
    title: str
    fix: str
    flaws: Sequence[Flaw] = ()
    warning: bool = False
    """Whether well-kept libraries do the same, so that it fails only a strict check."""


_AT_A_TIME_LIMIT = "At a time limit, use reward + gamma * V(final observation), and start the running sum afresh."
_SKIP = "At a masked step, output 0 and leave the running sum and the next value as they are."

ARITHMETIC = [
    Fault(
        "last-step-dropped",
        "The last step is dropped",
        "Run the loop over every step, from T - 1 down to 0. The last step looks at the bootstrap value.",
        zeroed(lambda r: r.last),
    ),
    Fault(
        "first-step-dropped",
        "The first step is dropped",
        "Run the loop down to step 0 itself: reversed(range(T)), or range(T - 1, -1, -1).",
        [lambda r, right: np.append(0, right(r)[1:])],
    ),
    Fault(
        "own-reward-left-out",
        "A step's own reward is left out of its return",
        "Add the step's reward first, and store the sum afterwards: G[t] = rewards[t] + gamma * G[t + 1].",
        [
            lambda r, right: np.append(right(r)[1:], r.last_value),
            lambda r, right: right(r) - r.rewards,
            altered(lambda r: r.but(rewards=np.append(r.rewards[1:], 0))),
        ],
    ),
    Fault(
        "first-reward-discounted",
        "The first reward is discounted too",
        "A step's own reward has weight gamma ** 0 = 1: G[t] = rewards[t] + gamma * G[t + 1].",
        [altered(lambda r: r.but(rewards=r.gamma * r.rewards)), lambda r, right: r.gamma * right(r)],
    ),
    Fault(
        "no-discounting",
        "Later rewards are not discounted",
        "Multiply by gamma once for each step: G[t] = rewards[t] + gamma * G[t + 1].",
        [altered(lambda r: r.but(gamma=1.0))],
    ),
    Fault(
        "discounted-once",
        "Every later reward has the same weight",
        "The weight shrinks with each step: the reward k steps ahead counts gamma ** k.",
        [
            lambda r, right: r.gamma * right(r.but(gamma=1.0)) + (1 - r.gamma) * r.rewards,
            lambda r, right: r.gamma * right(r.but(gamma=1.0)),
        ],
    ),
    Fault(
        "powers-of-gamma",
        "Powers of gamma count from the start of the sequence",
        "The return at step t weighs rewards[k] by gamma ** (k - t). Use the backward loop "
        "G[t] = rewards[t] + gamma * G[t + 1], since dividing by gamma ** t fails on long sequences.",
        [lambda r, right: right(r) * r.gamma ** np.arange(len(r))],
    ),
    Fault(
        "reversed-output",
        "The results are in reverse order",
        "The loop produces the last step first. Reverse the list before returning it.",
        [lambda r, right: right(r)[::-1]],
    ),
    Fault(
        "forward-in-time",
        "The sum runs forward in time",
        "A return sums what comes after a step. Loop from the last step to the first.",
        [flaws.forward_in_time, altered(lambda r: r.but(rewards=r.rewards[::-1].copy()))],
    ),
    Fault(
        "nothing-accumulated",
        "Later steps do not count",
        "Carry a running sum from each step to the one before it, scaled by gamma (by gamma * lam in GAE).",
        [altered(lambda r: r.but(lam=0.0)), altered(lambda r: r.but(gamma=0.0))],
    ),
    Fault(
        "lambda-misplaced",
        "The running sum does not decay by gamma * lam",
        "Use delta = reward + gamma * next_value - value, then advantage = delta + gamma * lam * advantage.",
        [
            altered(lambda r: r.but(lam=1.0)),
            altered(lambda r: r.but(lam=r.lam / r.gamma if r.lam < r.gamma else 1.0)),
            altered(lambda r: r.but(lam=1 - r.lam)),
            altered(lambda r: r.but(gamma=r.lam, lam=r.gamma)),
        ],
    ),
    Fault(
        "setting-ignored",
        "A built-in number stands in for gamma or lam",
        "Use the gamma and lam that were passed, and hand them on to any function that has defaults for them.",
        [
            *(flaws.built_in(gamma=gamma) for gamma in (0.9, 0.95, 0.98, 0.99, 0.999)),
            *(flaws.built_in(lam=lam) for lam in (0.9, 0.95, 0.97)),
            flaws.built_in(gamma=0.99, lam=0.95),
        ],
    ),
    Fault(
        "targets-from-normalised",
        "The targets are built from normalised advantages",
        "Add the values to the advantages first, and normalise the advantages afterwards.",
        [flaws.targets_from_normalised(0), flaws.targets_from_normalised(1)],
    ),
    Fault(
        "values-not-shifted",
        "Each step bootstraps from its own value",
        "Step t looks at values[t + 1]. If the array already holds next values, give it the role next_values.",
        [
            altered(lambda r: r.but(rewards=r.rewards + r.mask * r.gammas * (r.values - r.next_values))),
            altered(lambda r: r.but(values=np.roll(r.values, 1), finals=r.values)),
        ],
    ),
    Fault(
        "short-window",
        "A short n-step window has the wrong discount",
        "A window that an end cuts to k steps weighs its bootstrap by gamma ** k. Count the steps that you summed.",
        [short_window(lambda r, k: r.n), short_window(lambda r, k: np.where(k < r.n, 1, k))],
    ),
    Fault(
        "bootstrap-discount",
        "The bootstrap value has the wrong discount",
        "After k rewards, the value of the next state has weight gamma ** k.",
        [
            altered(lambda r: r.where(r.last, finals=r.finals / (r.gamma or 1))),
            altered(lambda r: r.where(r.last, finals=r.finals * r.gamma)),
            *map(short_window, (lambda r, k: 1, lambda r, k: 0, lambda r, k: k - 1, lambda r, k: k + 1)),
        ],
    ),
    Fault(
        "window-length",
        "The n-step window is one step off",
        "Sum the n rewards from t to t + n - 1, then bootstrap from values[t + n].",
        [altered(lambda r: r.but(n=r.n + 1)), altered(lambda r: r.but(n=max(r.n - 1, 1)))],
    ),
    Fault(
        "bootstrap-ignored",
        "The value after the last step is not used",
        "An unfinished sequence goes on. Start the backward loop from the bootstrap value at its last unmasked step.",
        [altered(lambda r: r.where(r.last, finals=0.0)), altered(lambda r: r.where(r.last, finals=r.values))],
    ),
]

INVERTED_FLAGS = Fault(
    "inverted-flags",
    "The end flags are read the wrong way round",
    "Multiply the future by 1 - done. If your flags mean that the episode goes on, give them the role not_done.",
    [
        altered(lambda r: r.but(terminated=~r.terminated)),
        altered(lambda r: r.but(terminated=~r.terminated, truncated=r.terminated)),
    ],
)

SHIFTED_FLAGS = Fault(
    "shifted-flags",
    "The end flags are shifted by one step",
    "A flag that marks an episode's last step cuts that same step: use done[t]. One that marks a first step, as in "
    "CleanRL, cuts the step before: use done[t + 1]. If yours are the other kind, give them the role starts or done.",
    [shifted_flags(1), shifted_flags(1, keep_last=True), shifted_flags(-1)],
)

TERMINATIONS = [
    Fault(
        "bootstrap-after-termination",
        "A value is bootstrapped after a termination",
        "A terminal state is worth 0. Use the next value only where the step did not terminate.",
        [
            altered(lambda r: r.where(r.terminated, terminated=False, truncated=True)),
            altered(lambda r: r.where(r.terminated, terminated=False, truncated=True, finals=r.following_values)),
        ],
    ),
    Fault(
        "leak",
        "The next episode leaks across a termination",
        "Nothing follows a termination. Set both the running sum and the next value to 0 there.",
        [
            *leaks(lambda r: r.terminated, lambda r: r.following_values),
            *leaks(lambda r: r.terminated, lambda r: r.finals),
            *leaks(lambda r: r.terminated, lambda r: 0.0),
        ],
    ),
    SHIFTED_FLAGS,
    Fault(
        "final-reward-dropped",
        "The reward that ends an episode is dropped",
        "The flag cuts what follows the step, not its reward: G = reward + gamma * (1 - done) * G.",
        [*zeroed(lambda r: r.terminated), altered(lambda r: r.where(r.terminated, rewards=0.0))],
    ),
]

TIME_LIMITS = [
    Fault(
        "time-limit-as-termination",
        "A time limit is taken for a termination",
        f"Only terminated (done and not truncated) zeroes the future. {_AT_A_TIME_LIMIT}",
        [altered(lambda r: r.but(terminated=r.done))],
    ),
    Fault(
        "time-limit-own-state",
        "A time limit bootstraps from the step's own state",
        f"values[t] belongs to the state before the step. {_AT_A_TIME_LIMIT}",
        [altered(lambda r: r.where(r.cut, finals=r.values))],
    ),
    Fault(
        "time-limit-reset-state",
        "A time limit bootstraps from the reset state",
        f"The next row starts another episode. {_AT_A_TIME_LIMIT} If the next row does hold the final observation, "
        "as in Gymnasium's next-step autoreset, verify with --autoreset (autoreset=True in Python).",
        [altered(lambda r: r.where(r.cut, finals=r.following_values)), flaws.advantage_from_next_episode],
    ),
    Fault(
        "time-limit-ignored",
        "The boundary at a time limit is ignored, so the next episode leaks in",
        _AT_A_TIME_LIMIT,
        [
            *leaks(lambda r: r.cut, lambda r: r.following_values),
            *leaks(lambda r: r.cut, lambda r: r.finals),
            *leaks(lambda r: r.cut, lambda r: r.values),
        ],
    ),
    Fault(
        "time-limit-dropped",
        "The step at a time limit is dropped",
        f"Its reward and its final value are known. {_AT_A_TIME_LIMIT}",
        zeroed(lambda r: r.cut),
    ),
    SHIFTED_FLAGS,
]

GAPS = [
    Fault(
        "mask-resets",
        "The return is reset at a masked gap",
        f"A masked step takes no time and ends nothing. {_SKIP} If the mask marks only padding, give it the role "
        "not_padding.",
        [
            altered(flaws.gaps_as_ends),
            altered(lambda r: flaws.unmasked(flaws.dropped(r, ~r.mask))),
            altered(lambda r: flaws.unmasked(r.where(~r.mask, terminated=True))),
        ],
    ),
    Fault(
        "mask-discounted",
        "The return is discounted across a masked gap",
        f"A masked step uses up no discount. {_SKIP} If the mask marks only padding, give it the role not_padding.",
        [altered(flaws.unmasked), altered(lambda r: flaws.unmasked(r.where(~r.mask, values=0.0)))],
    ),
]

FILLER = Fault(
    "autoreset-filler",
    "An autoreset filler row counts as a step",
    "The row after an episode's end is no transition: its action is ignored. Give it advantage 0 and keep it out of "
    "the loss. rr.autoreset_mask(terminated, truncated, previous_done=...) finds those rows.",
    [altered(flaws.unmasked)],
)

_RULE = "G[t] = rewards[t] + gamma * G[t + 1]"
_NAMED_BY_INPUT = [
    Fault(
        "wrong-numbers",
        "The numbers are wrong",
        f"Work the input through by hand. A return is {_RULE}, a TD error rewards[t] + gamma * values[t + 1] - "
        "values[t], and a target the advantage plus values[t].",
    ),
    Fault(
        "wrong-shape",
        "The result has the wrong shape",
        "Return one number for each step, shaped like the rewards. The return from the start is a single number.",
    ),
    Fault("raises", "It raises an error on a valid input", "Make it accept this input, as it does similar ones."),
    Fault("termination", "The numbers are wrong at a termination", "A terminated step's return is its reward alone."),
    Fault("time-limit", "The numbers are wrong at a time limit", _AT_A_TIME_LIMIT),
    Fault(
        "both-flags",
        "A step with both flags is not treated as terminated",
        "Gymnasium sets both flags when an episode terminates on its last allowed step. Accept that, and bootstrap "
        "only where truncated and not terminated.",
    ),
    Fault("mask", "The numbers are wrong across a masked gap", _SKIP),
    Fault(
        "padding",
        "Padding changes the result",
        "Start the backward loop at the last unmasked step, from its bootstrap value, and read nothing in the padding.",
    ),
    Fault(
        "unequal-steps",
        "Steps of unequal length get the wrong discount",
        "Discount each step by its own factor: G[t] = rewards[t] + gamma ** dt[t] * G[t + 1].",
    ),
    Fault(
        "integer-rewards",
        "Integer rewards give rounded results",
        "zeros_like(rewards) takes the rewards' integer type. Make the output a float array.",
    ),
    Fault(
        "half-precision",
        "The sum is kept in half precision",
        "In bfloat16, 0.999 rounds to 1 and 256 + 1 is 256. Hold gamma and the running sum in float32.",
    ),
    Fault(
        "powers-of-gamma-underflow",
        "Powers of gamma underflow on a long sequence",
        f"gamma ** t reaches 0, and dividing by it gives NaN. Use the backward loop {_RULE}.",
    ),
    Fault(
        "long-sequence",
        "The numbers are wrong on a long sequence",
        f"Cut off no small weights and no far steps. The backward loop {_RULE} needs neither.",
    ),
    Fault(
        "time-axis",
        "The sum runs over the wrong axis",
        "It sums across sequences, where it should sum along time. Loop over the time axis, or transpose first.",
    ),
    Fault(
        "sequences-mixed", "Sequences in a batch affect each other", "Keep one running sum and flag for each sequence."
    ),
    Fault(
        "keeps-state",
        "One call affects the next",
        "Start from a new list and a running sum of 0 in each call. A default argument such as [] is shared by all.",
    ),
    Fault(
        "nan-in-unread-slot",
        "A NaN in a slot that should not be read reaches the result",
        "0 * NaN is NaN. Select instead of multiplying: where(terminated, 0, next_value).",
        warning=True,
    ),
    Fault(
        "outcome-on-masked-step",
        "A reward on a masked step is lost without a word",
        "If an outcome reward can land on a masked token, move it to the last unmasked one, or raise an error.",
        warning=True,
    ),
    Fault("masked-outputs", "Masked steps have outputs other than 0", "Keep them out of the loss.", warning=True),
    Fault("changes-input", "It changes its inputs", "Copy an array before writing to it.", warning=True),
]

FAULTS = {
    fault.name: fault
    for fault in (*ARITHMETIC, *TERMINATIONS, *TIME_LIMITS, *GAPS, FILLER, INVERTED_FLAGS, *_NAMED_BY_INPUT)
}
