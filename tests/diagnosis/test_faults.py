"""Each faulty function is a sound one with a small edit, so the edit alone is what verify must name."""

import inspect

import numpy as np
import pytest
import torch

import rlreturns as rr
from tests.diagnosis import sound_loops


def edited(name, *edits):
    source = inspect.getsource(getattr(sound_loops, name))
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    namespace = dict(vars(sound_loops))
    exec(source, namespace)
    return namespace[name]


FUTURE = "0.0 if terminated[t] else next_values[t]"
ENDED = "terminated[t] or truncated[t]"
FOLLOWING = "np.append(values[1:], next_values[-1])[t]"
EVERY_STEP = "reversed(range(len(rewards)))"
EDITS = [
    ("time-limit-as-termination", "gae", FUTURE, f"0.0 if {ENDED} else next_values[t]"),
    ("time-limit-own-state", "gae", "else next_values[t]", "else values[t] if truncated[t] else next_values[t]"),
    ("time-limit-reset-state", "gae", "next_values[t]", FOLLOWING),
    ("time-limit-ignored", "gae", "next_values[t]", FOLLOWING, ENDED, "terminated[t]"),
    ("time-limit-ignored", "gae", ENDED, "terminated[t]"),
    ("time-limit-dropped", "gae", "advantages[t] = running", "advantages[t] = running = running * (not truncated[t])"),
    ("both-flags", "gae", "0.0 if terminated[t] else", "0.0 if terminated[t] and not truncated[t] else"),
    ("both-flags", "gae", "    advantages, r", "    assert not (terminated & truncated).any()\n    advantages, r"),
    ("leak", "gae", ENDED, "truncated[t]"),
    ("bootstrap-after-termination", "gae", FUTURE, "next_values[t]"),
    ("last-step-dropped", "gae", EVERY_STEP, "reversed(range(len(rewards) - 1))"),
    ("first-step-dropped", "gae", EVERY_STEP, "range(len(rewards) - 1, 0, -1)"),
    ("forward-in-time", "gae", EVERY_STEP, "range(len(rewards))"),
    ("lambda-misplaced", "gae", "gamma * lam", "lam"),
    ("lambda-misplaced", "gae", "gamma * lam", "gamma"),
    ("nothing-accumulated", "gae", "gamma * lam", "0"),
    ("values-not-shifted", "gae", "next_values[t]", "values[t]"),
    ("integer-rewards", "gae", "np.zeros(len(rewards))", "np.zeros_like(rewards)"),
    ("wrong-numbers", "gae", "advantages + values", "advantages - values"),
    ("wrong-numbers", "gae", "- values[t]", "+ values[t]"),
    ("wrong-shape", "gae", "advantages, advantages + values", "advantages[1:-1]"),
    ("wrong-shape", "gae", "return ", "_ = "),
    (
        "half-precision",
        "gae",
        "np.zeros(len(rewards))",
        "np.zeros(len(rewards), np.float16)",
        ", advantages + values",
        "",
    ),
    ("time-limit-as-termination", "td_error", "done and not truncated", "done"),
    ("bootstrap-after-termination", "td_target", "(1 - dones)", "1"),
    ("inverted-flags", "td_target", "(1 - dones)", "dones"),
    (
        "time-limit-reset-state",
        "vtrace",
        "if stops else targets[t + 1]\n",
        "if t == len(rho) - 1 else targets[t + 1]\n",
    ),
    ("shifted-flags", "flags_mark_starts", "dones[t + 1]", "dones[t]"),
    ("shifted-flags", "extra_value", "d[t]", "d[min(t + 1, len(d) - 1)]"),
    ("shifted-flags", "bootstrapped_returns", "if terminated[t]", "if t + 1 < len(rewards) and terminated[t + 1]"),
    ("leak", "bootstrapped_returns", "g = 0", "pass"),
    ("time-limit-as-termination", "bootstrapped_returns", "g = bootstrap[t]", "g = 0"),
    ("time-limit-ignored", "bootstrapped_returns", "g = bootstrap[t]", "pass"),
    ("bootstrap-ignored", "bootstrapped_returns", "bootstrap[-1]", "0"),
    ("bootstrap-ignored", "flags_mark_starts", "next_value if", "0 if"),
    ("leak", "with_terminals", "0 if terminal else ", ""),
    (
        "final-reward-dropped",
        "with_terminals",
        "r + (0 if terminal else gamma * g)",
        "0 if terminal else r + gamma * g",
    ),
    ("reversed-output", "with_terminals", "out[::-1]", "out"),
    ("leak", "a2c_returns", " * masks[step]", ""),
    ("time-limit-ignored", "monte_carlo", " | truncated", ""),
    (
        "autoreset-filler",
        "token_returns",
        "mask, gamma",
        "mask, terminated, gamma",
        "if mask[t]",
        "g *= not terminated[t]\n        if True",
    ),
    (
        "own-reward-left-out",
        "inserting",
        "g = r + discount_factor * g\n        out.insert(0, g)",
        "out.insert(0, g)\n        g = r + discount_factor * g",
    ),
    ("own-reward-left-out", "forward_sums", "rewards[t:]", "rewards[t + 1 :]"),
    ("own-reward-left-out", "total", "gamma**t * reward", "gamma**t * reward * (t > 0)"),
    ("first-reward-discounted", "total", "gamma**t", "gamma ** (t + 1)"),
    ("first-reward-discounted", "inserting", "r + discount_factor * g", "discount_factor * (r + g)"),
    ("discounted-once", "total", "gamma**t", "gamma"),
    ("no-discounting", "total", "gamma**t", "1"),
    ("forward-in-time", "total", "enumerate(rewards)", "enumerate(rewards[::-1])"),
    ("forward-in-time", "inserting", "[::-1]", "", "insert(0, g)", "append(g)"),
    ("no-discounting", "whitened", "gamma * ", ""),
    ("keeps-state", "inserting", "factor):", "factor, out=[]):", "out, g = [], 0", "g = 0"),
    ("unequal-steps", "semi_markov", " ** dt[t]", ""),
    ("mask-discounted", "token_returns", "if mask[t]", "if True"),
    ("mask-resets", "token_returns", "if mask[t]:", "g *= mask[t]\n        if mask[t]:"),
    ("mask-discounted", "tokens", "response_mask[:, t]", "1"),
    ("time-axis", "along", "axis, 0)", "0, 0)", "0, axis)", "0, 0)"),
    ("padding", "ragged", ":length", ":", "    return out", "    return out + (lengths < rewards.shape[1])[:, None]"),
    ("short-window", "n_step", "gamma ** (k + 1)", "gamma**n"),
    ("short-window", "n_step", "gamma ** (k + 1)", "(gamma**n if k + 1 == n else gamma)"),
    ("bootstrap-discount", "n_step", "gamma ** (k + 1)", "gamma"),
    ("bootstrap-discount", "n_step", "gamma ** (k + 1)", "gamma**k"),
    ("window-length", "n_step", "min(n,", "min(n + 1,"),
    ("leak", "n_step", "terminated[t + k] or ", ""),
    ("time-limit-ignored", "n_step", " or truncated[t + k]", ""),
    ("time-limit-as-termination", "n_step", "not terminated[t + k]", "not (terminated[t + k] or truncated[t + k])"),
    ("lambda-misplaced", "tokens", "lam * running", "running"),
    ("wrong-numbers", "tokens", "lam * running", "lam * lam * running"),
    ("wrong-numbers", "inserting", "r + d", "r - d"),
    ("wrong-numbers", "vtrace", "advantages[t] = rho[t] * ", "advantages[t] = "),
    ("nothing-accumulated", "impala", "rho * (rewards + discounts * targets[1:] - values)", "rho * deltas"),
    ("wrong-numbers", "td_error", " - value", ""),
    ("setting-ignored", "inserting", "discount_factor * g", "0.99 * g"),
    ("setting-ignored", "gae", "gamma * lam", "gamma * 0.95"),
    (
        "targets-from-normalised",
        "gae",
        "    return",
        "    advantages = (advantages - advantages.mean()) / advantages.std()\n    return",
    ),
    ("wrong-numbers", "gae", "return advantages, ", "return advantages + values, "),
    ("wrong-numbers", "gae", "advantages + values", "advantages + rewards, values"),
    ("wrong-numbers", "lists_of_tensors", "deltas + values[:-1]", "deltas + values[1:], 'ends': 0 * deltas"),
    ("wrong-numbers", "monte_carlo_advantages", " - np.array(values)", ""),
    ("leak", "from_td_errors", "dones, gamma, lmbda", "0 * np.array(dones), gamma, lmbda"),
    ("leak", "scanned", "(1 - d) * (following +", "((1 - d) * following +"),
]


@pytest.mark.parametrize("case", EDITS, ids=lambda case: f"{case[0]}-{case[1]}")
def test_the_fault_is_named(case):
    fault, name, *edits = case
    verdict = rr.verify(edited(name, *edits))
    assert not verdict
    assert verdict.faults[0].name == fault, verdict
    assert verdict.faults[0].expected != verdict.faults[0].actual


def names(findings):
    return [finding.name for finding in findings]


def test_the_smallest_input_fails_when_run_by_hand():
    faulty = edited("gae", FUTURE, f"0.0 if {ENDED} else next_values[t]")
    (fault,) = rr.verify(faulty).faults
    inputs = {name: np.array(value) for name, value in fault.inputs.items()}
    assert len(inputs["rewards"]) == 1
    assert faulty(**inputs)[0].tolist() == fault.actual == [0]
    assert sound_loops.gae(**inputs)[0].tolist() == fault.expected == [7]


def test_independent_faults_are_all_named():
    faulty = edited("gae", ENDED, "False", "np.zeros(len(rewards))", "np.zeros_like(rewards)")
    assert names(rr.verify(faulty).faults) == ["leak", "time-limit-ignored", "integer-rewards"]


def test_powers_of_gamma():
    def from_the_start(rewards, gamma):
        return np.cumsum((rewards * gamma ** np.arange(len(rewards)))[::-1])[::-1]

    def divided(rewards, gamma):
        return from_the_start(rewards, gamma) / gamma ** np.arange(len(rewards))

    def divided_in_float32(rewards, gamma):
        powers = gamma ** torch.arange(len(rewards), dtype=torch.float32)
        return (rewards * powers).flip(0).cumsum(0).flip(0) / powers

    assert names(rr.verify(from_the_start).faults) == ["powers-of-gamma"]
    assert names(rr.verify(divided).faults) == ["powers-of-gamma-underflow"]
    (fault,) = rr.verify(divided_in_float32).faults
    assert (fault.name, len(fault.inputs["rewards"])) == ("powers-of-gamma-underflow", 151)
    assert "rewards = [1] * 151" in str(fault)


def test_half_precision():
    def in_the_input_type(rewards, gamma):
        return torch.stack(sound_loops.inserting(list(rewards), gamma))

    def always_in_bfloat16(rewards, gamma):
        return in_the_input_type(torch.as_tensor(rewards).bfloat16(), gamma)

    assert names(rr.verify(in_the_input_type).warnings) == ["half-precision"]
    assert names(rr.verify(in_the_input_type, strict=True).faults) == ["half-precision"]
    assert names(rr.verify(always_in_bfloat16).faults) == ["half-precision"]


def test_padding_hides_the_bootstrap():
    def padded(rewards, not_padding, bootstrap, gamma):
        out, g = np.zeros(len(rewards)), bootstrap[-1]
        for t in reversed(range(len(rewards))):
            out[t] = g = (rewards[t] + gamma * g) * not_padding[t]
        return out

    assert names(rr.verify(padded).faults) == ["padding"]


def test_time_last():
    def documented(rewards, gamma):
        """Takes rewards of shape [batch, time]."""
        return np.array(sound_loops.inserting(rewards, gamma))

    assert names(rr.verify(documented).faults) == ["time-axis"]
    assert names(rr.verify(sound_loops.filtered, axis=-1).faults) == ["time-axis"]
    assert rr.verify(sound_loops.filtered, axis=0)
    assert rr.verify(sound_loops.tokens, axis=-1)


def test_sequences_mixed():
    def flattened(rewards, gamma):
        batch, steps = rewards.shape
        return sound_loops.filtered(rewards.reshape(-1), gamma).reshape(batch, steps)

    assert names(rr.verify(flattened).faults) == ["sequences-mixed"]


def test_one_flag_cuts_a_whole_batch():
    def any_flag(rewards, dones, gamma):
        return np.array(sound_loops.with_terminals(rewards, [np.any(row) for row in dones], gamma))

    assert names(rr.verify(any_flag).warnings) == names(rr.verify(any_flag, axis=0).faults) == ["sequences-mixed"]


def test_autoreset_filler():
    unmasked = edited("next_step_autoreset", "[:-1]] = 0", "[:-1]] *= 1")
    assert names(rr.verify(unmasked).faults) == ["time-limit-reset-state"]
    assert names(rr.verify(unmasked, autoreset=True).faults) == ["autoreset-filler"]
    assert rr.verify(sound_loops.next_step_autoreset, autoreset=True)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("gae", []),
        ("td_target", ["nan-in-unread-slot"]),
        ("token_returns", ["outcome-on-masked-step"]),
        ("own_value_at_time_outs", ["nan-in-unread-slot", "time-limit-own-state"]),
    ],
)
def test_warnings_fail_only_a_strict_check(name, expected):
    function = getattr(sound_loops, name)
    assert names(rr.verify(function).warnings) == names(rr.verify(function, strict=True).faults) == expected


def test_a_changed_input_is_a_warning():
    def in_place(rewards, gamma):
        rewards = np.asarray(rewards, dtype=float)
        for t in reversed(range(len(rewards) - 1)):
            rewards[t] += gamma * rewards[t + 1]
        return rewards

    assert names(rr.verify(in_place).warnings) == ["changes-input"]
