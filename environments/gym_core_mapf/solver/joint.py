"""The low level: A* over the joint state of one group of agents, under constraints.

It uses operator decomposition (Standley, 2010): a node moves one agent, and every k-th node is
a whole state. An agent on its goal may *finish*, after which it costs nothing and never moves.
Past the last constraint a state's time no longer matters, so the search is finite, and running
out of states proves that there is no plan.
"""

from heapq import heappop, heappush
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gym_core_mapf.compiling import compiled, inlined
from gym_core_mapf.solver.grid import Ints

FOUND, NONE, SPENT = 0, 1, 2
NO_BOUND = 30_000

# A node is a row of these fields, then each agent's cell. BASE is the whole state before it.
_BASE, _NEXT, _TIME, _COST, _LEFT, _CLASHES, _FINISHED, _CELLS = 0, 1, 2, 3, 4, 5, 6, 7
_WAIT, _FINISH = 4, 5
# A heap entry packs the bound on the cost, a tie-break, and the node.
_NODE_BITS, _TIE_BITS = 26, 21


@compiled
def search(
    graph: Ints,
    to_goal: Ints,
    starts: Ints,
    constraints: Ints,
    others: Ints,
    pair_tables: Ints,
    pairs: Ints,
    makespan: bool,
    waits: bool,
    bound: int,
    budget: int,
) -> tuple[int, int, Ints]:
    """The outcome, the nodes made, and on success each agent's cell at each step.

    A constraint `(agent, step, cell, source)` keeps an agent off a cell at a step: from any
    cell if `source` is -1, else from that one. Among plans of equal cost, those that clash
    less with the paths in `others` come first. No plan may cost more than `bound`.
    A row `(a, b, table)` of `pairs`, with a < b, names two agents' table in `pair_tables`.
    """
    agents = len(starts)
    horizon, earliest_finish = 0, np.zeros(agents, np.int32)
    for rule in constraints:
        horizon = max(horizon, rule[1])
        if rule[3] < 0 and to_goal[rule[0], rule[2]] == 0:
            earliest_finish[rule[0]] = max(earliest_finish[rule[0]], rule[1])
    # One agent can afford to try every clash-free path first; for several there are too many.
    clash_weight = 256 if agents == 1 else 4

    nodes = np.zeros((128, _CELLS + agents), np.int32)
    nodes[0, _BASE] = -1
    floor = 0
    for agent in range(agents):
        nodes[0, _CELLS + agent] = starts[agent]
        nodes[0, _LEFT] += to_goal[agent, starts[agent]]
        floor = max(floor, to_goal[agent, starts[agent]], earliest_finish[agent])
    best = {_state(nodes, 0, horizon): 0}
    heap: list[Any] = [np.int64(floor if makespan else 0) << (_TIE_BITS + _NODE_BITS)]
    spare: list[Any] = [np.int64(node) for node in range(0)]
    stored = made = 1
    gains = np.empty(len(pairs), np.int64)

    while heap:
        entry = heappop(heap)
        node, floor = entry & (1 << _NODE_BITS) - 1, entry >> (_TIE_BITS + _NODE_BITS)
        agent, finished = nodes[node, _NEXT], nodes[node, _FINISHED]
        base = nodes[node, _BASE] if agent else node
        if not agent:
            if finished == (1 << agents) - 1:
                return FOUND, made, _trace(nodes, node)
            if best[_state(nodes, node, horizon)] != node:
                continue
        if made > budget:
            return SPENT, made, others[:0]
        if stored + 6 > len(nodes):
            nodes = np.concatenate((nodes, np.empty_like(nodes)))

        agent = _next_unfinished(finished, agent)
        after = _next_unfinished(finished, agent + 1)
        here, step = nodes[node, _CELLS + agent], nodes[base, _TIME] + 1
        for action in range(6):
            there = graph[here, action] if action < _WAIT else here
            finishing = action == _FINISH
            if (
                there < 0
                or (action == _WAIT and not waits)
                or (finishing and (to_goal[agent, here] or step <= earliest_finish[agent]))
                or _collides(nodes, node, base, agent, there)
                or _forbidden(constraints, agent, step, here, there)
            ):
                continue
            cost = nodes[node, _COST] + (not finishing)
            left = nodes[node, _LEFT] + to_goal[agent, there] - to_goal[agent, here]
            least = (
                max(floor, step - finishing + to_goal[agent, there]) if makespan else cost + left
            )
            if least > bound:
                continue

            made += 1
            if spare:
                child = spare.pop()
            else:
                child, stored = stored, stored + 1
            for field in range(_FINISHED, _CELLS + agents):
                nodes[child, field] = nodes[node, field]
            clashes = nodes[node, _CLASHES] + _clashes(others, step, here, there, finishing)
            nodes[child, _BASE], nodes[child, _TIME] = base, step
            nodes[child, _NEXT] = after if after < agents else 0
            nodes[child, _COST], nodes[child, _LEFT], nodes[child, _CLASHES] = cost, left, clashes
            nodes[child, _FINISHED] |= finishing << agent
            nodes[child, _CELLS + agent] = there
            if len(pairs):
                extra = _pair_excess(nodes, child, after, graph, to_goal, pair_tables, pairs, gains)
                least = max(floor, least + extra)
                if least > bound:
                    spare.append(child)
                    continue
            if after >= agents:
                state = _state(nodes, child, horizon)
                if state in best and not _better(nodes, child, best[state], makespan):
                    spare.append(child)
                    continue
                best[state] = child
            # Under makespan many moves tie, and counting half of the cost keeps agents from idling.
            tie = clash_weight * clashes + (2 * left + cost if makespan else left)
            tie = min(tie, (1 << _TIE_BITS) - 1)
            heappush(heap, (least << _TIE_BITS | tie) << _NODE_BITS | child)
        if node != base:
            spare.append(node)  # nothing points back to a part-way node
    return NONE, made, others[:0]


@inlined
def _next_unfinished(finished: int, agent: int) -> int:
    while finished >> agent & 1:
        agent += 1
    return agent


@inlined
def _state(nodes: Ints, node: int, horizon: int) -> tuple[np.int64, np.int64]:
    """A whole state in two words: 10 bits for each of up to 10 cells, the flags and the time."""
    low, high = np.int64(nodes[node, _FINISHED]), np.int64(min(nodes[node, _TIME], horizon))
    for agent in range(nodes.shape[1] - _CELLS):
        if agent < 5:
            low = low << 10 | nodes[node, _CELLS + agent]
        else:
            high = high << 10 | nodes[node, _CELLS + agent]
    return low, high


@inlined
def _better(nodes: Ints, node: int, rival: int, makespan: bool) -> bool:
    field = _TIME if makespan else _COST
    if nodes[node, field] != nodes[rival, field]:
        return bool(nodes[node, field] < nodes[rival, field])
    return bool(nodes[node, _CLASHES] < nodes[rival, _CLASHES])


@inlined
def _collides(nodes: Ints, node: int, base: int, agent: int, there: int) -> bool:
    """With one of the group that has moved or finished. One yet to move must then leave."""
    here, hit = nodes[node, _CELLS + agent], False
    for other in range(nodes.shape[1] - _CELLS):
        if other < agent or nodes[node, _FINISHED] >> other & 1:
            cell = nodes[node, _CELLS + other]
            hit |= cell == there or (cell == here and nodes[base, _CELLS + other] == there)
    return hit


@inlined
def _forbidden(constraints: Ints, agent: int, step: int, here: int, there: int) -> bool:
    hit = False
    for row in range(len(constraints)):
        if constraints[row, 1] == step and constraints[row, 2] == there:
            source = constraints[row, 3]
            hit |= constraints[row, 0] == agent and (source < 0 or source == here)
    return hit


@inlined
def _clashes(others: Ints, step: int, here: int, there: int, finishing: bool) -> int:
    count, last = 0, others.shape[1] - 1
    for other in range(len(others)):
        now, before = others[other, min(step, last)], others[other, min(step - 1, last)]
        count += now == there or (now == here and before == there)
        if finishing:
            for later in range(step + 1, last + 1):
                count += others[other, later] == there
    return count


@inlined
def _pair_excess(
    nodes: Ints,
    node: int,
    moved: int,
    graph: Ints,
    to_goal: Ints,
    tables: Ints,
    pairs: Ints,
    gains: NDArray[np.int64],
) -> int:
    """What disjoint pairs, picked greedily, must pay beyond their own distances.

    The agents below `moved` are a step ahead of the rest.
    """
    finished, parked = nodes[node, _FINISHED], len(graph)
    for row in range(len(pairs)):
        a, b, table = pairs[row, 0], pairs[row, 1], pairs[row, 2]
        at_a, at_b = nodes[node, _CELLS + a], nodes[node, _CELLS + b]
        own = to_goal[a, at_a] + to_goal[b, at_b]
        done_a, done_b = finished >> a & 1, finished >> b & 1
        if done_a or done_b or not a < moved <= b:
            least = tables[table, parked if done_a else at_a, parked if done_b else at_b]
        else:
            least = 1 + tables[table, at_a, at_b]
            if not to_goal[b, at_b]:
                least = min(least, tables[table, at_a, parked])
            for direction in range(4):
                if graph[at_b, direction] >= 0:
                    least = min(least, 1 + tables[table, at_a, graph[at_b, direction]])
        gains[row] = least - own
    total = taken = 0
    while True:
        most = both = 0
        for row in range(len(pairs)):
            mask = 1 << pairs[row, 0] | 1 << pairs[row, 1]
            if gains[row] > most and not mask & taken:
                most, both = gains[row], mask
        if not most:
            return total
        total, taken = total + most, taken | both


@compiled
def _trace(nodes: Ints, node: int) -> Ints:
    # The last state only has the last agents finish where they stand.
    node = nodes[node, _BASE]
    paths = np.empty((nodes.shape[1] - _CELLS, nodes[node, _TIME] + 1), np.int32)
    while node >= 0:
        for agent in range(len(paths)):
            paths[agent, nodes[node, _TIME]] = nodes[node, _CELLS + agent]
        node = nodes[node, _BASE]
    return paths
