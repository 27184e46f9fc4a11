"""The steps that take place in a gridworld. Every figure in their text is computed."""

import rlreturns as rr
from rlreturns.course.map_questions import Steer, TapDisagreeing
from rlreturns.course.questions import Blank, Pick
from rlreturns.course.steps import Scene, Step
from rlreturns.course.streams import Stream
from rlreturns.course.typed import spelled
from rlreturns.course.worlds import World, frozen_pond
from rlreturns.mdp import breakpoints, policy_values, simulate


def _scene(world: World, gamma: float, *names: str, **more: str) -> Scene:
    return Scene("world", "world", {**world.settings(), "gamma": f"{gamma:g}", **more}, names)


def arrival() -> Step:
    """Which power of gamma a prize gets."""
    gamma, world = 0.5, World.named("cake")
    worth = world.run(world.solve(gamma), gamma).worth
    mistakes = [
        (Stream((0, 0, 0, 0, 20)).worth(gamma), "You discounted four times. The reward for move 1 is not discounted."),
        (Stream((0, 0, 20)).worth(gamma), "You discounted only twice. Three moves pay nothing before the cake comes."),
        (Stream((0, 20)).worth(gamma), "You discounted only once. Each move of delay multiplies by γ again."),
        (Stream((20,)).worth(gamma), "That is the cake's worth one move away. From here it must be discounted."),
    ]
    return Step(
        "In a gridworld you earn a prize on the move that reaches it, and the episode ends. This cake is worth 20, "
        f"and you reach it on move 4. Take γ = {gamma}.",
        "What is the start worth?",
        Blank("The start is worth", worth, "0.5³ × 20", mistakes, "The rewards on the way are 0, 0, 0 and 20."),
        "Move k has the weight γ to the power k − 1. Each cell now shows its value, the return that you can expect "
        "from there, and each is γ times the next.",
        _scene(world, gamma, "Four moves to the cake"),
    )


def race() -> Step:
    """Each prize is best for some gamma."""
    world, gammas = World.named("berry-cake-feast"), {"mouse": 0.3, "fox": 0.7, "tortoise": 0.95}
    prizes = {"berry": Stream((2,)), "cake": Stream((0, 0, 10)), "feast": Stream((0,) * 8 + (30,))}
    options = {f"The {name}, with γ = {gamma}": gamma for name, gamma in gammas.items()}
    scores = {option: float(world.run(world.solve(gamma), gamma).prize == 10) for option, gamma in options.items()}

    def comment(option: str, score: float) -> str:
        worths = {name: prize.worth(options[option]) for name, prize in prizes.items()}
        listed = ", ".join(f"{name} {spelled(worth, 3)}" for name, worth in worths.items())
        return f"That critter sees {listed}, so it goes for the {max(worths, key=worths.__getitem__)}."

    low, high = breakpoints(world.mdp, start=True).gammas
    return Step(
        "A berry worth 2 is one move away, a cake worth 10 is three, and a feast worth 30 is nine. Three critters "
        "set off, and each does what is best for its own gamma.",
        "Who gets the cake?",
        Pick(scores, comment),
        f"The cake is best from γ = {spelled(low, 6)} to {spelled(high, 6)}. None of the three is wrong: they were "
        "given different problems.",
        Scene(
            "race",
            "world",
            {**world.settings(), **{name: f"{gamma}" for name, gamma in gammas.items()}, "seed": "0"},
            ("Berry, cake and feast",),
        ),
    )


def brambles() -> Step:
    """A cost against a delay."""
    gamma, world = 0.95, World.named("brambles")
    through = Stream((-1, -1, -1, 10))
    (tie,) = through.crossovers(Stream((0,) * 7 + (10,)))[-1:]
    return Step(
        f"Each bramble costs 1, and the cake is worth 10. The tortoise is patient: γ = {gamma}.",
        "Steer it to the cake by the path with the highest return.",
        Steer(world, gamma),
        f"Straight through is worth {spelled(through.worth(gamma))}. Going round costs only time, which is cheap at "
        f"this gamma. Just below γ = {spelled(tie)}, it would take the scratches.",
        _scene(world, gamma, "The bramble patch"),
    )


def rover() -> Step:
    """The best policy depends on gamma."""
    low, high, world = 0.3, 0.9, World.named("rover")
    first, second = breakpoints(world.mdp).gammas
    left, right = (policy_values(world.mdp, move, gamma=0.5).values[4] for move in ("left", "right"))
    return Step(
        "A rover can drive left to a find worth 100, or right to one worth 40. Here a cell pays while the rover is "
        f"in it, so a cell next to the 100 is worth γ × 100. The first map shows its best moves at γ = {low}.",
        f"Tap the cells whose arrow is different at γ = {high}.",
        TapDisagreeing(world, low, high),
        f"Cell 4 turns left at γ = {spelled(first, 6)}, and cell 5 at {spelled(second, 6)}. These are the "
        f"breakpoints. Between them no fixed rule will do: at γ = 0.5, cell 5 gets {spelled(right)} from always "
        f"going right, and only {spelled(left)} from always going left.",
        _scene(world, low, f"At γ = {low}", f"At γ = {high}", beside="gamma", other=f"{high}"),
    )


def expected() -> Step:
    """An observation against an expectation."""
    gamma, world, few, many, seed = 0.9, frozen_pond(), 20, 2000, 1
    best = world.solve(gamma)
    episodes = simulate(world.mdp, best, episodes=many, seed=seed)
    returns = episodes.returns(gamma)
    curve = rr.evaluate(episodes, gamma=gamma).running_means([few, many])[0]
    sizes = {
        "The spread of the returns": (returns[:few].std(), returns.std()),
        "The interval around their mean": tuple(curve.high - curve.low),
        "The exact value": (best.start_value, best.start_value),
    }
    reasons = (
        "Each episode is as much a gamble as the one before. The standard deviation goes from {} to {}.",
        "Its width goes from {} to {}.",
        "The value belongs to the policy and the world, and watching changes neither. It is {}, and stays {}.",
    )
    said = {
        name: text.format(*(spelled(x, 3) for x in pair))
        for (name, pair), text in zip(sizes.items(), reasons, strict=True)
    }
    state = {**world.settings(), "gamma": f"{gamma}", "policy": "best", "seed": f"{seed}"}
    return Step(
        f"On a frozen pond moves slip, so one policy earns a different return every time. Here are {few} of its "
        "episodes, with their mean and its 95% interval.",
        f"Go on to {many:,} episodes. What shrinks the most?",
        Pick({name: before / after for name, (before, after) in sizes.items()}, lambda name, score: said[name]),
        "A return is observed, and a value is expected. A hundred times the episodes pin the value down about ten "
        "times as tightly, while single episodes stay as scattered as ever.",
        Scene("episodes", "observed", state, ("The returns", "Their mean"), known=few),
    )
