"""Networks for the contract suite, and their probabilities by enumeration."""

import itertools

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import xlogy

import zoo

PARENTS = {"a": [], "b": ["a"], "c": ["a"], "d": ["c", "b"]}
SIZES = {"a": 2, "b": 3, "c": 2, "d": 2}


def split_tables(flat, parents, sizes):
    """Each node's table, with an axis for each parent and then its own."""
    shapes = [[sizes[x] for x in (*parents.get(node, ()), node)] for node in sizes]
    parts = np.split(flat, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
    return {node: x.reshape(shape) for node, x, shape in zip(sizes, parts, shapes, strict=True)}


def enumerate_joint(flat, parents, sizes):
    """Every combination of levels, by number, and its probability."""
    states = pd.DataFrame(itertools.product(*map(range, sizes.values())), columns=list(sizes))
    terms = [
        table[tuple(states[x].to_numpy() for x in (*parents.get(node, ()), node))]
        for node, table in split_tables(flat, parents, sizes).items()
    ]
    return states, np.prod(terms, axis=0)


def agreement(X, states):
    """Whether each state, in columns, has the cells of each row."""
    codes = np.column_stack([X[name].cat.codes for name in X])[:, None]
    return ((codes < 0) | (codes == states[list(X)].to_numpy())).all(axis=2)


def random_rows(n_rows, parents, sizes, gaps=0.0, seed=0, concentration=4.0):
    rng = np.random.default_rng(seed)
    flat = [
        rng.dirichlet([concentration] * size, [sizes[x] for x in parents.get(node, ())])
        for node, size in sizes.items()
    ]
    states, joint = enumerate_joint(np.concatenate(flat, axis=None), parents, sizes)
    codes = states.iloc[rng.choice(len(joint), n_rows, p=joint)].reset_index(drop=True)
    codes = codes.mask(rng.random(codes.shape) < gaps, -1)
    return pd.DataFrame(
        {x: pd.Categorical.from_codes(codes[x], list("pqrs")[: sizes[x]]) for x in sizes}
    )


def _log_rows(X, y, point):
    states, joint = enumerate_joint(point["probabilities"], PARENTS, SIZES)
    return xlogy(1, agreement(X, states) @ joint)


def _log_prior(point, concentration):
    return sum(
        stats.dirichlet([concentration(table)] * len(row)).logpdf(row)
        for table in split_tables(point["probabilities"], PARENTS, SIZES).values()
        for row in table.reshape(-1, table.shape[-1])
    )


def network_cases(case):
    return [
        case(
            "network-bdeu",
            zoo.BayesianNetwork(PARENTS, equivalent_sample_size=18),
            random_rows(600, PARENTS, SIZES),
            _log_rows,
            lambda prior, point: _log_prior(point, lambda table: 18 / table.size),
        ),
        case(
            "network-flat_0.05_missing",
            zoo.BayesianNetwork(PARENTS, concentration=1.5),
            random_rows(600, PARENTS, SIZES, gaps=0.05),
            _log_rows,
            lambda prior, point: _log_prior(point, lambda table: 1.5),
        ),
    ]
