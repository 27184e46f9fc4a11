"""The steps that are about streams of rewards. Every figure in their text is computed."""

import math

from rlreturns.course.questions import Blank, FindGamma, FirstUnderHalf, Match, Pick
from rlreturns.course.steps import Step, stream_scene
from rlreturns.course.streams import Stream
from rlreturns.course.typed import spelled
from rlreturns.discounting import continuing_return, discount, half_life, horizon, interest_rate, tail_bound

_NOTHING = Stream((0, 0, 0))
_PLAIN_SUM = "That is the plain sum, as if γ were 1. Later rewards must count for less."


def first_return() -> Step:
    """Weights, contributions and their total."""
    gamma, plant = 0.5, Stream((2, 0, 8))
    mistakes = [
        (plant.worth(1), _PLAIN_SUM),
        (
            Stream((0, *plant.rewards)).worth(gamma),
            "You discounted the first reward too. It comes now, so it counts in full.",
        ),
        (Stream((2, 8)).worth(gamma), "You discounted the 8 only once. A day that pays 0 is still a day of delay."),
    ]
    hint = "Multiply the three rewards by 1, γ and γ × γ, then add them up."
    return Step(
        "A tomato plant gives 2 today, nothing tomorrow, and 8 the day after. Today's reward counts in full. Each "
        f"day of delay multiplies a reward by gamma, here γ = {gamma}. The total is called the return.",
        "What is the return?",
        Blank("The return is", plant.worth(gamma), "2 + 0.5 × 0 + 0.25 × 8", mistakes, hint),
        "A reward times its weight is its contribution. The distant 8 contributes no more than today's 2.",
        stream_scene(gamma, {"The tomato plant": plant}),
    )


def watering() -> Step:
    """A cost now for a benefit later."""
    water = Stream((-1, 0, 4))
    choices = {"Water it": water, "Do nothing": _NOTHING}
    return Step(
        "Watering costs 1 today and brings 4 in two days. Doing nothing costs nothing and brings nothing.",
        "Find the gamma at which it makes no difference.",
        FindGamma(choices),
        f"The rewards add up to {spelled(water.worth(1))}, yet an agent with a lower γ lets the plant wilt. A gamma "
        "at which the better choice changes is a crossover.",
        stream_scene(0.9, choices),
    )


def halving() -> Step:
    """The half-life and the horizon."""
    gamma, ones = 0.9, Stream((1,) * 12)
    return Step(
        f"These are the weights at γ = {gamma}. The first is 1, and each is {gamma} times the one before.",
        "Tap the first bar that is under a half.",
        FirstUnderHalf(ones.explain(gamma).weights.tolist()),
        f"The weights pass a half at {spelled(half_life(gamma))} steps, the half-life. However many there are, they "
        f"never add up to more than {spelled(horizon(gamma))}, the horizon.",
        stream_scene(gamma, {f"Weights at γ = {gamma}": ones}),
    )


def corridor() -> Step:
    """The backward pass."""
    gamma, walk = 0.9, Stream((-0.1, -0.1, -0.1, 1))
    returns, toll = walk.explain(gamma).returns, walk.rewards[1]
    later = returns[2]
    mistakes = [
        (Stream((toll, later)).worth(1), "You left gamma out. What follows is one step away, so multiply it by γ."),
        (Stream((0, toll + later)).worth(gamma), "You discounted step 1's own reward too. It counts in full."),
        (Stream((0, later)).worth(gamma), "That is only what follows. Add step 1's own reward."),
        (Stream((-toll, later)).worth(gamma), "The reward at step 1 is a cost: keep its minus sign."),
        (returns[0], "That is the return at step 0. You went one step too far back."),
    ]
    working = f"{spelled(toll)} + {gamma} × {spelled(later)}"
    return Step(
        f"Each step along a corridor costs 0.1, and the last pays 1. Every step has its own return, G. At γ = {gamma}, "
        f"the return from step 2 on is already known: {spelled(later)}.",
        "Use it to get the return from step 1.",
        Blank("G₁ =", returns[1], working, mistakes, "Take step 1's reward, and add γ times the return that follows."),
        f"One more step back gives {spelled(returns[0])}, the same as adding up all four contributions. So one pass "
        f"gives every step's return. At γ = 0 only the step's own reward would be left: {spelled(walk.worth(0))}.",
        stream_scene(gamma, {"The corridor": walk}, "pass", known=2),
    )


def time_limit() -> Step:
    """A cut is not an end."""
    gamma, cut = 0.5, Stream((1, 2), "cut", 8)
    mistakes = [
        (Stream(cut.rewards).worth(gamma), "That treats the cut as a real end. The robot would have gone on earning."),
        (Stream((1, 2 + 8)).worth(gamma), "You gave the 8 the last reward's weight. It comes one step after it."),
        (Stream((1 + 8, 2)).worth(gamma), "You added the 8 in full. It is two steps away, so discount it twice."),
        (Stream((1, 2, 0, 8)).worth(gamma), "You discounted the 8 three times. It is only two steps away."),
        (cut.worth(1), _PLAIN_SUM),
    ]
    return Step(
        "A robot earns 1 and then 2, and a time limit stops the recording. Its task is not over: from where it "
        f"stands, the rest is worth 8. Take γ = {gamma}.",
        "What is the return from the start?",
        Blank("The return is", cut.worth(gamma), "1 + 0.5 × 2 + 0.25 × 8", mistakes, "Treat the 8 as a third reward."),
        "The 8 is the bootstrap. Had the episode really ended, nothing would follow and the return would be "
        f"{spelled(Stream(cut.rewards).worth(gamma))}. Confuse the two, and an agent learns that the world ends "
        "whenever the clock runs out.",
        stream_scene(gamma, {"Cut by a time limit": cut}),
    )


def berry_or_cake() -> Step:
    """A small prize near, against a large one far."""
    choices = {"The berry": Stream((2, 0, 0, 0, 0, 0)), "The cake": Stream((0, 0, 0, 0, 0, 10))}
    cake = choices["The cake"]
    return Step(
        "A berry worth 2 is one move away. A cake worth 10 is six moves away. You can have only one.",
        "Find the gamma at which they are worth the same.",
        FindGamma(choices),
        f"The cake is worth {spelled(cake.worth(0.7), 3)} at γ = 0.7 and {spelled(cake.worth(0.75), 3)} at 0.75, and "
        "the berry always 2. A small change in γ can change the whole plan.",
        stream_scene(0.5, choices),
    )


def money() -> Step:
    """Gamma as an interest rate."""
    gamma, payments = discount(rate=0.25), Stream((100, 125))
    sheet = Stream((0, *payments.rewards)).worth(gamma)
    mistakes = [
        (payments.worth(1), "That ignores the interest. Money next year is worth less than money now."),
        (sheet, "You discounted today's 100 too, as a spreadsheet's NPV does. It counts in full."),
        (payments.worth(0.75), "You took γ as 1 − 0.25. Undoing 25% of growth means dividing by 1.25."),
        (payments.worth(0.25), "You used the interest rate as γ. Gamma is 1 / (1 + rate)."),
    ]
    swings = Stream((-100, 230, -132)).crossovers(_NOTHING)
    rates = " and ".join(f"{spelled(100 * interest_rate(tie))}%" for tie in reversed(swings))
    return Step(
        "You are paid 100 today and 125 in a year. The bank pays 25% a year.",
        "What are the two payments worth today?",
        Blank(
            "They are worth", payments.worth(gamma), "100 + 125 / 1.25", mistakes, "What would grow into 125 in a year?"
        ),
        f"A rate i is γ = 1 / (1 + i), here {spelled(gamma)}. A spreadsheet's NPV discounts the first payment too, "
        f"and says {spelled(sheet)}. A crossover against doing nothing is an internal rate of return, and there can "
        f"be several: −100, 230, −132 breaks even at both {rates}.",
        stream_scene(gamma, {"Two payments": payments}),
    )


def postponing() -> Step:
    """Discounting shrinks costs too."""
    gamma = 0.9
    bills = {
        "Pay 8 now": Stream((-8, 0, 0, 0)),
        "Pay 10 after three steps": Stream((0, 0, 0, -10)),
    }
    scores = {name: bill.worth(gamma) for name, bill in bills.items()}

    def comment(option: str, score: float) -> str:
        more = (
            "which is less than the other."
            if score == max(scores.values())
            else "and the other counts for less. Delay shrinks a cost, just as it shrinks a prize."
        )
        return f"That bill counts as {spelled(-score)}, {more}"

    return Step(
        f"A bill must be paid, and it grows while you wait. The agent has γ = {gamma}.",
        "Which does it choose?",
        Pick(scores, comment),
        "It pays the most, and thinks that it did best. Discounting rewards putting a cost off, so check that your "
        "agent cannot dodge a penalty by stalling.",
        stream_scene(gamma, bills),
    )


def for_ever() -> Step:
    """A continuing task."""
    gamma, ones = 0.9, Stream((1,) * 10, "repeats")
    seen, hidden = Stream(ones.rewards).worth(gamma), tail_bound(1, gamma=gamma, steps=10)
    mistakes = [
        (seen, "That is only the ten steps on show. The rewards go on after them."),
        (hidden, "That is only what comes after the ten steps on show. Add those too."),
        (continuing_return([1], gamma=gamma, prefix=[0]), "You discounted the first reward too. It counts in full."),
    ]
    mistakes.append((math.inf, "The rewards never stop, but their weights shrink so fast that the sum is finite."))
    hint = "After one step the future looks just the same, so G = 1 + 0.9 × G."
    return Step(
        f"A thermostat earns 1 at every step, for ever. Take γ = {gamma}.",
        "What is its return?",
        Blank("The return is", ones.worth(gamma), f"1 / (1 − {gamma})", mistakes, hint),
        f"Gamma keeps an endless sum finite. A log cut after ten steps shows {spelled(seen)} of it and hides "
        f"{spelled(hidden)}. Any cycle works the same way: 1, 0, 1, 0, … at γ = 0.5 is worth "
        f"{spelled(continuing_return([1, 0], gamma=0.5))}.",
        stream_scene(gamma, {"1 for ever": ones}),
    )


def padding() -> Step:
    """Episodes as a special case of continuing tasks."""
    gamma, episode = 0.5, Stream((-1, -1, 8))
    edits = {
        "Put zeros before it": Stream((0, 0, *episode.rewards)).worth(gamma),
        "Put zeros after it": Stream((*episode.rewards, 0, 0)).worth(gamma),
        "Repeat it for ever": Stream(episode.rewards, "repeats").worth(gamma),
        "Set γ to 1": episode.worth(1),
    }
    reasons = (
        "Two zeros in front delay every reward, and leave",
        "Zeros contribute nothing and delay nothing, so the return stays",
        "Every new round adds a little, which makes",
        "At γ = 1 the return is the plain sum,",
    )
    said = {edit: f"{reason} {spelled(worth)}." for (edit, worth), reason in zip(edits.items(), reasons, strict=True)}
    worth = episode.worth(gamma)
    return Step(
        f"This episode pays −1, −1 and 8, and ends. At γ = {gamma} its return is {spelled(worth)}.",
        "Which change leaves the return as it is?",
        Pick({edit: -abs(after - worth) for edit, after in edits.items()}, lambda edit, score: said[edit]),
        "So an episode is a continuing task that falls into a state that pays 0 for ever. That is why γ = 1 is "
        f"allowed for an episode, as the plain sum {spelled(episode.worth(1))}, while rewards that never stop have no "
        "sum at γ = 1.",
        stream_scene(gamma, {"The episode": episode}, known=1),
    )


def terms() -> Step:
    """The words, once more."""
    gamma = 0.9
    meanings = {
        "Return": "the discounted total of one episode",
        "Bootstrap": "what the rest is worth after a time limit",
        "Value": "what a policy's returns average to",
        "Horizon": f"the sum of all the weights, {spelled(horizon(gamma))} at γ = {gamma}",
        "Crossover": "a gamma at which the better choice changes",
        "Half-life": f"the delay that halves a reward, {spelled(half_life(gamma), 3)} at γ = {gamma}",
    }
    return Step(
        "You have met each of these on the way.",
        "Match the terms to their meanings.",
        Match(meanings),
        "Gamma is part of the problem that you set. Choose it for the behaviour that you want.",
    )
