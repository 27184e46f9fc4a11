"""Known models: exact values, simulation, learners, and every gamma at which the best policy changes."""

from rlreturns.mdp.behaviours import Behaviour
from rlreturns.mdp.expectation import PolicyValues, policy_values
from rlreturns.mdp.grid import Grid, gridworld
from rlreturns.mdp.learners import Learning, monte_carlo, td_lambda
from rlreturns.mdp.lessons import MODELS, named_model
from rlreturns.mdp.model import MDP
from rlreturns.mdp.sampling import Walk, simulate, walk
from rlreturns.mdp.solving import Solution, solve
from rlreturns.mdp.thresholds import Breakpoint, Breakpoints, Change, breakpoints

__all__ = [
    "MDP",
    "MODELS",
    "Behaviour",
    "Breakpoint",
    "Breakpoints",
    "Change",
    "Grid",
    "Learning",
    "PolicyValues",
    "Solution",
    "Walk",
    "breakpoints",
    "gridworld",
    "monte_carlo",
    "named_model",
    "policy_values",
    "simulate",
    "solve",
    "td_lambda",
    "walk",
]
