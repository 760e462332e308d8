"""The accuracy report: one HTML file that needs nothing else."""

import base64
import io
from collections.abc import Callable
from os import PathLike

import matplotlib
from matplotlib.figure import Figure

from stochadc.hdl.rendering import templates_of
from stochadc.model.evaluation import Evaluation
from stochadc.model.evaluation.studies import without_prior
from stochadc.model.output_files import replacing

from . import study_plots as plots

_MOST_STRETCHES = 64


def write_report(
    evaluation: Evaluation,
    path: str | PathLike[str],
    *,
    title: str = "",
    progress: Callable[[float], None] = lambda share: None,
) -> None:
    """Run the studies around this evaluation's plan, with its seed, and write them with its figures."""
    plan, seed = evaluation.plan, evaluation.seed
    with replacing(path, plan) as scratch, scratch.open("w", encoding="utf-8", errors="replace") as stream:
        plain = without_prior(plan)
        drawings: dict[str, Callable[[], Figure]] = {
            "error_by_input": lambda: plots.error_by_input(plain if evaluation.mse is None else plan, seed),
            "error_by_size": lambda: plots.error_by_size(plain, seed),
            "faults": lambda: plots.faults(plain, seed),
            "symbol_errors": lambda: plots.symbol_errors(plain, seed),
            "information": lambda: plots.information(plan),
        }
        if evaluation.ramp_enob:
            drawings["chip_yield"] = lambda: plots.chip_yield(evaluation)
        images = {}
        for name, draw in drawings.items():
            images[name] = _data_url(draw())
            progress(len(images) / len(drawings))
        page = templates_of(__package__)(
            "report.html",
            title=title,
            seed=seed,
            rows=[(label, text.replace("+/-", "±")) for label, text in evaluation.rows()],
            stretches=evaluation.blind_stretches[:_MOST_STRETCHES].tolist(),
            more_stretches=max(0, len(evaluation.blind_stretches) - _MOST_STRETCHES),
            estimator=plan.spec.backend.estimator,
            plain_estimator=plain.spec.backend.estimator,
            images=images,
        )
        stream.write(page)


def _data_url(figure: Figure) -> str:
    picture = io.BytesIO()
    # With no date and no random names, one seed gives one file.
    with matplotlib.rc_context({"svg.hashsalt": "stochadc"}):
        figure.savefig(picture, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()
