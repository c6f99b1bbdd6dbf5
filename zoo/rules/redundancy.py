"""Drop the rules that say nothing beyond a simpler one."""

import numpy as np
import pandas as pd
import scipy.sparse

from zoo.compiled.arrays import Array
from zoo.compiled.jit import kernel
from zoo.rules.column import as_baskets, require_columns
from zoo.rules.counting import Catalogue, Holders, find_holders, row_of
from zoo.rules.sets import Itemsets, Sets, members_of, ordered
from zoo.rules.stopping import interruptible


def drop_redundant_rules(rules: pd.DataFrame, by: str = "confidence") -> pd.DataFrame:
    """The rules that beat every simpler rule in the table, in their order and with their index.

    A simpler rule has the same consequents and a proper subset of the antecedents (Bayardo, Agrawal
    and Gunopulos, 2000).

    Parameters
    ----------
    rules : DataFrame
        With `antecedents`, `consequents` and the column `by`.
    by : str
        A measure where more is better. With "confidence_low", an extra item must gain more than the
        smaller count costs.
    """
    require_columns(rules, ["antecedents", "consequents", by])
    if rules.empty:
        return rules.copy()
    if rules[by].dtype.kind not in "iuf" or rules[by].isna().any():
        raise ValueError(f"Column {by!r} must hold a number in every row.")
    consequents = as_baskets(rules["consequents"]).by_basket()
    kinds = _equal_rows(Catalogue.of(Itemsets(consequents, np.zeros(len(rules), np.int32))))
    # With its consequents as one more item, a rule is a superset of just those that are simpler.
    marks = Sets(np.arange(len(rules) + 1), pd.factorize(kinds)[0]).to_matrix()
    matrix = scipy.sparse.hstack([as_baskets(rules["antecedents"]).matrix, marks], format="csc")
    sets, scores = Sets.of(matrix.tocsr()), np.array(rules[by], np.float64)
    return rules[interruptible(_unbeaten, sets, Holders.of(matrix), ordered(sets.sizes), scores)]


@kernel
def _equal_rows(catalogue: Catalogue) -> Array:
    """One number for each distinct set."""
    rows = np.empty(len(catalogue.itemsets.counts), np.int64)
    for row in range(len(rows)):
        rows[row] = row_of(catalogue, members_of(catalogue.itemsets.sets, row))
    return rows


@kernel
def _unbeaten(sets: Sets, holders: Holders, by_size: Array, scores: Array, stop: Array) -> Array:
    """A beaten rule need not look for others to beat, since what beat it has beaten them."""
    kept, supersets = np.ones(len(scores), np.bool_), np.empty(len(scores), np.int64)
    for rule in by_size:
        if kept[rule] and not stop[0]:
            items = members_of(sets, rule)
            for other in supersets[: find_holders(holders, items, supersets)]:
                if scores[other] <= scores[rule] and len(members_of(sets, other)) > len(items):
                    kept[other] = False
    return kept
