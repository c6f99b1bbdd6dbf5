"""Rules by support, confidence and lift."""

from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import LogLocator, NullFormatter
from scipy.sparse.csgraph import connected_components

from zoo.data import read_count
from zoo.rules.column import describe, require_columns

_MOST_LABELS = 20
_LONGEST_SIDE = 55
_WIDE = 8
"""The ratio of largest to smallest past which a scale is logarithmic."""


def plot_rules(rules: pd.DataFrame, *, n_labels: int = 5, ax: Axes | None = None) -> Axes:
    """A point a rule, at its support and confidence and coloured by its lift.

    Parameters
    ----------
    rules : DataFrame
        From `association_rules`.
    n_labels : int
        Number and name the table's first rules, up to 20, with their intervals if it has them.
    ax : Axes, optional
        Where to draw.
    """
    require_columns(rules, ["antecedents", "consequents", "support", "confidence", "lift"])
    if read_count("n_labels", n_labels, least=0) > _MOST_LABELS:
        raise ValueError(f"n_labels must be at most {_MOST_LABELS}, not {n_labels}.")
    named = rules.head(n_labels)
    if ax is None:
        ax = plt.subplots(figsize=(7.5, 4.5 + 0.17 * len(named)), layout="constrained")[1]
    ax.set(
        xlabel="support", ylabel="confidence", title=f"{len(rules):,} rule{'s' * (len(rules) != 1)}"
    )
    ax.spines[["top", "right"]].set_visible(False)
    if rules.empty:
        return ax
    support, confidence, lift = rules[["support", "confidence", "lift"]].to_numpy().T
    # Rules often share a spot, where the one with the highest lift would hide the rest.
    spots = pd.DataFrame({"x": support, "y": confidence, "lift": lift}).sort_values("lift")
    spots = spots.drop_duplicates(["x", "y"], keep="last")
    lifts = min(lift.min(), 1), max(lift.max(), 1.1)
    points = ax.scatter(
        spots["x"],
        spots["y"],
        c=spots["lift"],
        s=np.clip(1000 / np.sqrt(len(spots)), 5, 40),
        norm=(LogNorm if lifts[1] > _WIDE * lifts[0] else Normalize)(*lifts),
        linewidths=0,
        rasterized=len(spots) > 5000,
    )
    bar = ax.figure.colorbar(points, ax=ax, label="lift")
    ax.set_xscale("log" if support.max() > _WIDE * support.min() else "linear")
    ax.margins(y=0.08)  # Room for a number above a confidence of 1.
    _set_ticks(bar.ax.yaxis, "{:g}".format)
    for axis in (ax.xaxis, ax.yaxis):
        _set_ticks(axis, lambda share: f"{100 * share:g}%" if share < 1.0001 else "")
    if len(named):
        _name(ax, named)
    return ax


def _set_ticks(axis: Axis, text: Callable[[float], str]) -> None:
    if axis.get_scale() == "log":
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 2000 * low else (1,)))
        axis.set_minor_formatter(NullFormatter())
    axis.set_major_formatter(lambda value, _: text(value))


def _name(ax: Axes, rules: pd.DataFrame) -> None:
    rules = rules.assign(number=[str(row + 1) for row in range(len(rules))])
    if {"confidence_low", "confidence_high"} <= set(rules.columns):
        ends = rules["confidence_low"], rules["confidence_high"]
        ax.vlines(rules["support"], *ends, color="black", linewidth=0.8)
    ax.scatter(rules["support"], rules["confidence"], s=70, c="none", edgecolors="black")
    ax.autoscale_view()
    # Numbers that would overprint share one label.
    places = (ax.transScale + ax.transLimits).transform(rules[["support", "confidence"]].to_numpy())
    near = (np.abs(places[:, None] - places) < [0.05, 0.04]).all(axis=2)
    for _, group in rules.groupby(connected_components(near)[1]):
        numbers = ", ".join(group.sort_values("support", kind="stable")["number"])
        spot = group["support"].mean(), group["confidence"].max()
        ax.annotate(numbers, spot, (0, 7), textcoords="offset points", ha="center", size=8)
    key = "\n".join(
        f"{number}  {_shortened(left)} → {_shortened(right)}"
        for number, left, right in rules[["number", "antecedents", "consequents"]].to_numpy()
    )
    below_the_label: dict[str, Any] = {
        "xycoords": (ax.transAxes, ax.xaxis.label),
        "textcoords": "offset points",
    }
    ax.annotate(key, (0, 0), (0, -6), va="top", size=8, parse_math=False, **below_the_label)


def _shortened(items: frozenset[object]) -> str:
    text = " ".join(describe(items).split())
    return text if len(text) <= _LONGEST_SIDE else f"{text[: _LONGEST_SIDE - 2]}…}}"
