"""Itemsets and rules against PyFIM and mlxtend, from lists of items to the returned result.

The baskets are read from the folder that `ZOO_DATA` names.
"""

import functools
import gzip
import json
import math
import os
import sys
from pathlib import Path

import pandas as pd

import zoo
from benchmarks.harness import Row, benchmark, in_new_process, needs_data, seconds

CONFIDENCE = 0.8


@functools.cache
def load(name):
    (path,) = Path(os.environ["ZOO_DATA"]).glob(f"{name}.jsonl*")
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
        return [json.loads(line) for line in lines]


def _ours(name, support, work):
    if work == "itemsets as frozensets":
        return zoo.frequent_itemsets(load(name), support).astype({"itemsets": object})
    if work == "rules":
        return zoo.association_rules(load(name), support, CONFIDENCE, max_consequents=1)
    kind = work.split()[0] if " " in work else "all"
    return zoo.frequent_itemsets(load(name), support, kind=kind)


def _against_pyfim(name, support, work):
    import fim

    baskets = load(name)
    options = {
        "target": "s" if work[0] == "i" else work[0],
        "supp": -math.ceil(support * len(baskets)),
    }
    # PyFIM leaves out a lone item that is in every basket, and adds rules with no antecedents.
    table = _ours(name, support, work)
    if work == "rules":
        options |= {"conf": 100 * CONFIDENCE, "mode": "o", "zmin": 2, "report": "acl"}
        ours = dict(
            zip(
                zip(table["antecedents"], table["consequents"], strict=True),
                table["count"],
                strict=True,
            )
        )
        rules = fim.fpgrowth(baskets, **options)
        theirs = {(frozenset(body), frozenset([head])): n for head, body, n, *_ in rules}
    else:
        table = table[table["support"] < 1]
        ours = dict(zip(table["itemsets"], table["count"], strict=True))
        theirs = {frozenset(items): n for items, n in fim.fpgrowth(baskets, **options)}
    assert ours == theirs
    del ours, theirs  # Or the garbage collector would walk them on the peer's time.

    best = min(
        seconds(functools.partial(mine, baskets, **options), 2)
        for mine in (fim.fpgrowth, fim.eclat)
    )
    title = f"{name.title()} at {support:g}, {len(table):,} {work}"
    target = 2 if best > 0.1 and "frozensets" not in work else None
    return Row(title, "PyFIM", seconds(lambda: _ours(name, support, work)), best, target)


@benchmark
@needs_data
def rules_against_pyfim():
    for name, supports, work in [
        ("groceries", [0.001, 0.0002], "itemsets"),
        ("mushroom", [0.2, 0.1], "itemsets"),
        ("mushroom", [0.1], "itemsets as frozensets"),
        ("retail", [0.01, 0.001, 0.0001], "itemsets"),
        ("retail", [0.0002], "closed itemsets"),
        ("retail", [0.0002], "maximal itemsets"),
        ("groceries", [0.0003], "rules"),
        ("mushroom", [0.2], "rules"),
        ("retail", [0.001, 0.0001], "rules"),
    ]:
        for support in supports:
            yield _against_pyfim(name, support, work)


def _mlxtend_rules(baskets, support, algorithm, sparse):
    from mlxtend import frequent_patterns
    from mlxtend.preprocessing import TransactionEncoder

    encoder = TransactionEncoder().fit(baskets)
    cells = encoder.transform(baskets, sparse=sparse)
    table = pd.DataFrame.sparse.from_spmatrix(cells) if sparse else pd.DataFrame(cells)
    itemsets = getattr(frequent_patterns, algorithm)(table, support)
    return frequent_patterns.association_rules(itemsets, min_threshold=0.49995), encoder.columns_


def _against_mlxtend(name, support, algorithm):
    """Just under a confidence of a half, since mlxtend's rounding drops some rules there."""
    baskets, answers = load(name), []

    def ours():
        return zoo.association_rules(baskets, support, 0.49995)

    def theirs():
        answers.append(_mlxtend_rules(baskets, support, algorithm, name == "retail"))

    times = seconds(ours), seconds(theirs, 1 if name == "retail" else 2)
    expected, labels = answers[0]
    sides = ["antecedents", "consequents"]
    expected[sides] = expected[sides].map(lambda codes: frozenset(labels[code] for code in codes))
    matched = ours().merge(expected, on=sides, how="outer")
    assert ((matched["lift_x"] / matched["lift_y"] - 1).abs() < 1e-9).all()
    return Row(
        f"{name.title()} at {support:g}, {len(matched):,} rules", f"mlxtend {algorithm}", *times, 20
    )


@benchmark
@needs_data
def rules_against_mlxtend():
    """Each case uses the faster of mlxtend's algorithms for it."""
    yield _against_mlxtend("groceries", 0.01, "apriori")
    yield _against_mlxtend("groceries", 0.001, "fpgrowth")
    yield _against_mlxtend("mushroom", 0.4, "apriori")
    yield _against_mlxtend("mushroom", 0.3, "apriori")
    yield _against_mlxtend("retail", 0.01, "apriori")


def peak_megabytes():
    """Linux's count for this program alone; `getrusage` would include the process that began it."""
    zoo.association_rules(load("retail"), 0.001, 0.5)
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


@benchmark
@needs_data
def rules_memory():
    if sys.platform == "linux":
        peak = in_new_process(peak_megabytes)[1]
        yield Row("Retail at 0.001, peak of the whole process", "the budget", peak, 500, 1, "MB")
