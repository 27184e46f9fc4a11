"""Random models, and answers for them that share no code with the library."""

import itertools
from fractions import Fraction

import numpy as np
from scipy import optimize, sparse

import rlreturns as rr


def tie_heavy(seed, most_states=6, rewards=(-1, 0, 0, 0, 1, 2)):
    """A table P[state][action] of (probability, next state, reward, terminated), with few distinct numbers."""
    random = np.random.default_rng(seed)
    size, ending = int(random.integers(2, most_states + 1)), random.choice([0, 0.15, 0.3])
    splits = [[1], [1], [1, 1], [1, 1, 1], [1, 3]][: random.choice([1, 3, 5])]
    table = {}
    for state in range(size):
        table[state] = {}
        for action in range(random.integers(1, 4)):
            weights, reward = splits[random.integers(len(splits))], int(random.choice(rewards))
            table[state][action] = [
                (Fraction(weight, sum(weights)), int(random.integers(size)), reward, bool(random.random() < ending))
                for weight in weights
            ]
    return table


def build(table):
    return rr.MDP.from_gymnasium(table)


def as_floats(table):
    """The same table with each probability as the float that the library holds."""
    return {
        state: {action: [(Fraction(float(p)), *rest) for p, *rest in outcomes] for action, outcomes in actions.items()}
        for state, actions in table.items()
    }


def action_value(outcomes, gamma, values):
    return sum(p * (Fraction(reward) + (0 if over else gamma * values[to])) for p, to, reward, over in outcomes)


def exact_policy_values(table, policy, gamma):
    """Gauss-Jordan elimination in fractions."""
    size = len(table)
    rows = [[Fraction(state == other) for other in range(size)] + [Fraction(0)] for state in range(size)]
    for state, row in enumerate(rows):
        for p, to, reward, over in table[state][policy[state]]:
            row[to] -= 0 if over else gamma * p
            row[size] += p * Fraction(reward)
    for i in range(size):
        rows[i] = [cell / rows[i][i] for cell in rows[i]]
        rows = [
            row if j == i else [a - row[i] * b for a, b in zip(row, rows[i], strict=True)] for j, row in enumerate(rows)
        ]
    return [row[size] for row in rows]


def exact_solution(table, gamma):
    """The optimal values, and each state's set of optimal actions, by policy iteration in fractions."""
    policy = [next(iter(actions)) for actions in table.values()]
    while True:
        values = exact_policy_values(table, policy, gamma)
        q = [{a: action_value(outcomes, gamma, values) for a, outcomes in table[s].items()} for s in table]
        best = [{a for a, value in row.items() if value == max(row.values())} for row in q]
        if all(action in actions for action, actions in zip(policy, best, strict=True)):
            return values, best
        policy = [action if action in actions else min(actions) for action, actions in zip(policy, best, strict=True)]


def selections(solution):
    """Every policy that can be put together from a solution's best actions."""
    return itertools.product(*solution.all_best_actions())


def random_pairs(size, actions=4, successors=3, seed=0):
    """The arguments of `from_pairs` for a random sparse model."""
    random, pairs = np.random.default_rng(seed), size * actions
    chances = random.dirichlet(np.ones(successors), pairs).ravel()
    layout = random.integers(size, size=pairs * successors), np.arange(pairs + 1) * successors
    matrix = sparse.csr_array((chances, *layout), shape=(pairs, size))
    matrix.sum_duplicates()
    return matrix, random.normal(size=pairs), np.repeat(np.arange(size), actions), np.tile(np.arange(actions), size)


def random_map(side, seed=0, prizes=5, walls=0.1):
    random = np.random.default_rng(seed)
    cells = np.where(random.random(side * side) < walls, "#", ".").astype("U3")
    cells[random.choice(side * side, prizes + 1, replace=False)] = ["S", *random.integers(1, 30, prizes).astype(str)]
    return "\n".join(" ".join(row) for row in cells.reshape(side, side))


def linear_program(mdp, gamma):
    """The optimal values, as the least that satisfy every Bellman inequality."""
    first, next_states, chances, rewards, terminated = mdp.outcomes
    pairs = np.repeat(np.arange(len(first) - 1), np.diff(first))
    shape = len(first) - 1, mdp.n_states
    onward = sparse.coo_array((gamma * chances * ~terminated, (pairs, next_states)), shape=shape)
    own = sparse.coo_array((np.ones(shape[0]), (np.arange(shape[0]), mdp.pair_states)), shape=shape)
    options = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
    limits = -np.bincount(pairs, chances * rewards)
    return optimize.linprog(np.ones(shape[1]), onward - own, limits, bounds=(None, None), options=options).x
