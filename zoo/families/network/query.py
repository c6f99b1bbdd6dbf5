"""The probability of some nodes given others, as a contraction of the tables."""

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import opt_einsum
from scipy.special import softmax

from zoo.compiled.arrays import Array, per_run
from zoo.families.network.graph import MOST_ENTRIES, Graph

_WORTH_BLAS = 10_000


def query(graph: Graph, logs: Array, nodes: Sequence[int], evidence: Mapping[int, int]) -> Array:
    """P(nodes | evidence) under the average of the runs' joints, flat; NaN if it has none."""
    # Other nodes sum to 1. A node of one level is as good as given, and needs no axis.
    relevant = graph.with_ancestors([*nodes, *evidence])
    fixed = {node: 0 for node in relevant if graph.sizes[node] == 1} | dict(evidence)
    factors: dict[tuple[int, ...], Array] = {(): np.zeros(len(logs))}
    for node in relevant:
        family = graph.families[node]
        table = graph.table(logs, node)[:, *[fixed.get(x, slice(None)) for x in family]]
        scope = tuple(member for member in family if member not in fixed)
        factors[scope] = factors.get(scope, 0) + table

    answer = _subscripts(node for node in nodes if node not in fixed)
    equation = f"{','.join(map(_subscripts, factors))}->{answer}"
    path = _path(equation, *[table.shape[1:] for table in factors.values()])
    largest = max(int(path.largest_intermediate), math.prod(graph.sizes[x] for x in nodes))
    if largest > MOST_ENTRIES:
        raise ValueError(
            f"This query needs a table of {largest:,} entries, and the limit is {MOST_ENTRIES:,}. "
            "Ask for fewer variables, or give more."
        )

    total, log_total, step = np.zeros(1), -np.inf, MOST_ENTRIES // largest
    for first in range(0, len(logs), step):
        some = [table[first : first + step] for table in factors.values()]
        joint, scales = _contract(some, path.contraction_list)
        if (scales := np.append(scales, log_total)).max() > -np.inf:
            shares = softmax(scales)
            total, log_total = shares[:-1] @ joint + shares[-1] * total, np.logaddexp.reduce(scales)
    return total / (total.sum() or np.nan)


@functools.lru_cache(maxsize=256)
def _path(equation: str, *shapes: tuple[int, ...]) -> Any:
    return opt_einsum.contract_path(equation, *shapes, shapes=True, optimize="greedy")[1]


def _subscripts(nodes: Iterable[int]) -> str:
    return "".join(opt_einsum.get_symbol(node + 1) for node in nodes)


def _contract(log_factors: list[Array], steps: Sequence[tuple]) -> tuple[Array, Array]:
    """Each run's product, and the log of its scale. Every step is scaled, against underflow."""
    scales, tables, run = np.zeros(len(log_factors[0])), [], opt_einsum.get_symbol(0)
    for logs in log_factors:
        tops = logs.reshape(len(logs), -1).max(axis=1)
        tables.append(np.exp(logs - per_run(np.where(tops > -np.inf, tops, 0), logs)))
        scales += tops
    for positions, _, equation, *_ in steps:
        with_runs = run + equation.replace(",", f",{run}").replace("->", f"->{run}")
        operands = [tables.pop(at) for at in positions]
        large = max(operand.size for operand in operands) > _WORTH_BLAS
        table = opt_einsum.contract(with_runs, *operands, optimize=large)
        tops = table.reshape(len(table), -1).max(axis=1)
        tables.append(table / per_run(np.where(tops > 0, tops, 1), table))
        with np.errstate(divide="ignore"):
            scales += np.log(tops)
    return tables[0].reshape(len(scales), -1), scales
