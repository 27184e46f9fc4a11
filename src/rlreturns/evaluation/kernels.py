"""Compiled passes over the steps of chosen episodes, which need no memory for each step.

Episode `i` has the rewards `rewards[starts[i]:stops[i]]`, followed by the value `fills[i]`. `durations` is empty where
every step lasts 1.
"""

from typing import Any

import numpy as np

from rlreturns.backends.jit import compiled


@compiled()
def scramble(bits: Any) -> Any:
    """Return the SplitMix64 hash of an unsigned 64-bit integer."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@compiled()
def survey(rewards: Any, durations: Any, starts: Any, stops: Any) -> Any:
    """Return each episode's hash, number of non-zero rewards, plain total and span.

    Also return the least and greatest of all rewards and 0, and the earliest time at which anything was paid.
    """
    hashes = np.empty(len(starts), np.uint64)
    paid = np.empty(len(starts), np.int64)
    totals, spans = np.empty(len(starts)), np.empty(len(starts))
    least, most, earliest = 0.0, 0.0, np.inf
    for i in range(len(starts)):
        bits, count, total, span = np.uint64(0), 0, 0.0, 0.0
        for step in range(starts[i], stops[i]):
            reward = rewards[step]
            earliest = min(earliest, span if reward != 0 else np.inf)
            span += durations[step] if len(durations) else 1.0
            bits += scramble(np.float64(reward).view(np.uint64) ^ scramble(np.float64(span).view(np.uint64)))
            count += reward != 0
            total += reward
            least, most = min(least, reward), max(most, reward)
        hashes[i], paid[i], totals[i], spans[i] = bits, count, total, span
    return hashes, paid, totals, spans, (least, most, earliest)


@compiled()
def first_returns(rewards: Any, durations: Any, starts: Any, stops: Any, fills: Any, gammas: Any) -> Any:
    """Return each episode's return from its first step, as gammas x episodes."""
    returns = np.empty((len(gammas), len(starts)))
    ahead, discounts, duration = np.empty(len(gammas)), gammas.copy(), 1.0
    for i in range(len(starts)):
        for k in range(len(gammas)):
            ahead[k] = fills[i]
        for step in range(stops[i] - 1, starts[i] - 1, -1):
            if len(durations) and durations[step] != duration:
                duration = durations[step]
                for k in range(len(gammas)):
                    discounts[k] = gammas[k] ** duration
            reward = rewards[step]
            for k in range(len(gammas)):
                ahead[k] = reward + discounts[k] * ahead[k]
        for k in range(len(gammas)):
            returns[k, i] = ahead[k]
    return returns


@compiled()
def mean_stream(
    rewards: Any, durations: Any, starts: Any, stops: Any, fills: Any, weights: Any, tick: float, ticks: int
) -> Any:
    """Return the weighted sum of what the episodes pay at each tick. A reward between two ticks is shared by both."""
    stream = np.zeros(ticks + 2)
    for i in range(len(starts)):
        position = 0.0
        for step in range(starts[i], stops[i] + 1):
            last = step == stops[i]
            amount = weights[i] * (fills[i] if last else rewards[step])
            before = int(position)
            stream[before] += amount * (1 - (position - before))
            if position > before:
                stream[before + 1] += amount * (position - before)
            if not last:
                position += (durations[step] if len(durations) else 1.0) / tick
    return stream
