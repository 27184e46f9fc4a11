"""Where an episode can go round for ever, and how it can get to an end."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from rlreturns.mdp.kernels import kernel
from rlreturns.mdp.system import Flags, Ints, System, offsets, owners, unsigned


def links(system: System, usable: Flags) -> sparse.csr_array:
    """Return the graph of the states that each state can lead to, by the usable rows."""
    rows = np.flatnonzero(usable)
    chosen = system.matrix[rows]
    indptr = chosen.indptr[offsets(system.owners[rows], system.size)]
    graph = sparse.csr_array((chosen.data, chosen.indices, indptr), shape=(system.size, system.size))
    graph.sum_duplicates()
    return graph


def distances(graph: Any, sources: Flags) -> Any:
    """Return the fewest steps from any of the sources to each state, which is infinite where there is no way."""
    if not sources.any():
        return np.full(len(sources), np.inf)
    return csgraph.dijkstra(graph, indices=np.flatnonzero(sources), unweighted=True, min_only=True)


def steps_to_end(system: System, usable: Flags) -> Any:
    """Return the fewest steps by usable rows from each state to one in which a usable row may end the episode."""
    return distances(links(system, usable).T, np.logical_or.reduceat(usable & (system.ending > 0), system.first[:-1]))


def way_out(system: System, steps: Any) -> Ints:
    """Return for each state the row most likely to get nearer to an end. Always taking these ends every episode."""
    rows = owners(system.matrix.indptr)
    nearer = steps[system.matrix.indices] < steps[system.owners[rows]]
    return system.best(system.ending + np.bincount(rows, system.matrix.data * nearer, len(system.ending)))


def end_components(system: System, usable: Flags) -> tuple[Flags, Ints]:
    """Return the usable rows that an episode can repeat for ever, and a label for each state.

    States share a label if those rows lead from each to the other. These sets are the maximal end components.
    """
    inside = usable & (system.ending == 0)
    if not inside.any():
        return inside, np.arange(system.size)
    rows = owners(system.matrix.indptr)
    sources = system.owners[rows]
    incoming = system.matrix.tocsc()
    moves = np.bincount(rows, system.matrix.indices != sources, len(inside)) > 0
    while True:
        _peel(unsigned(incoming.indptr), unsigned(incoming.indices), unsigned(system.owners), moves, inside)
        _, labels = csgraph.connected_components(links(system, inside), connection="strong")
        leaving = inside[rows] & (labels[system.matrix.indices] != labels[sources])
        if not leaving.any():
            return inside, labels
        inside[rows[leaving]] = False


@kernel
def _peel(indptr: Ints, incoming: Ints, states: Ints, moves: Flags, inside: Flags) -> None:
    """Drop the rows that lead to a state with no way back, and so on, which spares a search for each link."""
    exits = np.zeros(len(indptr) - 1, np.int64)
    for row in range(len(inside)):
        exits[states[row]] += inside[row] and moves[row]
    stack, count = np.zeros(len(exits), np.int64), 0
    for state in range(len(exits)):
        if exits[state] == 0:
            stack[count], count = state, count + 1
    while count:
        count -= 1
        state = stack[count]
        for k in range(indptr[state], indptr[state + 1]):
            row = incoming[k]
            if inside[row] and states[row] != state:
                inside[row] = False
                exits[states[row]] -= 1
                if exits[states[row]] == 0:
                    stack[count], count = states[row], count + 1


def one_loop(system: System, inside: Flags, labels: Ints, preferred: Flags) -> Ints:
    """Return the rows of a cycle within an end component, starting from a `preferred` row if any is inside one."""
    row = int((inside * (1 + preferred)).argmax())
    home = system.owners[row]
    members = inside & (labels[system.owners] == labels[home])
    steps = distances(links(system, members).T, np.arange(system.size) == home)
    _, indptr, indices, _ = system.arrays
    loop = [row]
    while True:
        successors = indices[indptr[loop[-1]] : indptr[loop[-1] + 1]]
        state = successors[steps[successors].argmin()]
        if state == home:
            return np.array(loop)
        choices = [row for row in range(system.first[state], system.first[state + 1]) if members[row]]
        loop.append(min(choices, key=lambda row: steps[indices[indptr[row] : indptr[row + 1]]].min()))


def merged(system: System, labels: Ints, rows: Ints, resting: Ints) -> tuple[System, Ints]:
    """Return the system in which states with one label are one state, and the source of each of its rows.

    It keeps `rows`, and gives each label in `resting` one more row, with source -1, that ends the episode.
    """
    count = int(labels.max()) + 1
    chosen = system.matrix[rows]
    indptr = np.concatenate([chosen.indptr, np.full(len(resting), chosen.nnz, chosen.indptr.dtype)])
    matrix = sparse.csr_array((chosen.data, labels[chosen.indices], indptr), shape=(len(indptr) - 1, count))
    matrix.sum_duplicates()
    states = np.concatenate([labels[system.owners[rows]], resting])
    order = np.argsort(states, kind="stable")
    ending = np.concatenate([system.ending[rows], np.ones(len(resting))])[order]
    sources = np.concatenate([rows, np.full(len(resting), -1)])[order]
    return System(offsets(states, count), matrix[order], ending, system.blended), sources
