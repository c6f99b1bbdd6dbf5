"""A comparison as one HTML page."""

import base64
import io
import tempfile
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import jinja2

from zoo.diagnostics.plots import has_ellipses, has_replicates
from zoo.diagnostics.topics import plot_topics
from zoo.models import TopicModel

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from zoo.diagnostics.comparison import Comparison

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("zoo.diagnostics"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_DOTS_PER_INCH = 150


class _Picture(NamedTuple):
    png: str
    inches: float


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)


def write_report(comparison: "Comparison", path: str | PathLike[str], title: str | None) -> None:
    """The page replaces an earlier file only once it is whole."""
    fit: Any = next(iter(comparison.fits.values()))
    data = fit.training_data()
    offered: dict[str, tuple[Any, bool]] = {
        "posteriors": (comparison.plot_posteriors, True),
        "traces": (comparison.plot_traces, any(x.n_iter_ for x in comparison.fits.values())),
        "predictive": (comparison.plot_predictive, has_replicates(fit)),
        "ellipses": (comparison.plot_ellipses, has_ellipses(fit)),
        "topics": (
            partial(plot_topics, probability=comparison.probability, model=fit),
            isinstance(fit, TopicModel),
        ),
    }
    settings = {
        name: value for name, value in fit.get_params(deep=False).items() if value is not None
    }
    for name in ("method", "vocabulary"):
        settings.pop(name, None)
    page = render(
        "report.html",
        comparison=comparison,
        title=title or f"{type(fit).__name__}, fitted {len(comparison.fits)} ways",
        model=type(fit).__name__,
        settings=settings,
        data=data,
        pictures={name: _picture(plot()) for name, (plot, applies) in offered.items() if applies},
    )
    target = Path(path).resolve()
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder, "report.html")
        draft.write_text(page, encoding="utf-8")
        draft.replace(target)


def _picture(figure: "Figure") -> _Picture:
    import matplotlib.pyplot as plt

    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=_DOTS_PER_INCH)
    plt.close(figure)
    return _Picture(base64.b64encode(image.getvalue()).decode(), figure.get_figwidth())
