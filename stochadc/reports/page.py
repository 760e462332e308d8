"""The accuracy report: one HTML file that needs nothing else, or its charts as files for a paper."""

import base64
import io
from collections.abc import Callable
from pathlib import Path

from stochadc.hdl.rendering import templates_of
from stochadc.model.errors import InputError
from stochadc.model.evaluation import Evaluation
from stochadc.model.evaluation.charts import Chart
from stochadc.model.output_files import PathName, refuse_overwriting, replacing
from stochadc.model.studies import without_prior

from .study_charts import report_charts

_MOST_STRETCHES = 64
# With no date and no random names, one seed gives one file.
_METADATA = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


def write_report(
    evaluation: Evaluation,
    path: PathName | None = None,
    *,
    title: str = "",
    figures: PathName | None = None,
    figure_format: str = "pdf",
    progress: Callable[[float], None] = lambda share: None,
) -> None:
    """Run the studies around this evaluation's plan, with its seed, and write them with its figures.

    `path` is the HTML page. The folder `figures` gets each chart as `pdf`, `svg` or `png`, and its data as CSV.
    """
    plan, kind = evaluation.plan, check_figure_format(figure_format)
    if path is None and figures is None:
        raise InputError("give the report's path, or a folder as `figures`")
    if path is not None:
        refuse_overwriting(path, plan)
    charts = report_charts(evaluation, progress)
    if figures is not None:
        files = {f"{name}.{kind}": _picture(chart, kind) for name, chart in charts.items()}
        files |= {f"{name}.csv": chart.csv().encode() for name, chart in charts.items()}
        for name in files:
            refuse_overwriting(Path(figures, name), plan)
        for name, content in files.items():
            with replacing(Path(figures, name), plan) as scratch:
                scratch.write_bytes(content)
    if path is not None:
        with replacing(path, plan) as scratch:
            scratch.write_text(_page(evaluation, charts, title), encoding="utf-8", errors="replace")


def check_figure_format(name: str) -> str:
    if (kind := name.lower().removeprefix(".")) not in _METADATA:
        raise InputError(f"`figure_format` is {name!r}: must be one of {', '.join(_METADATA)}")
    return kind


def _page(evaluation: Evaluation, charts: dict[str, Chart], title: str) -> str:
    plan = evaluation.plan
    return templates_of(__package__)(
        "report.html",
        title=title,
        seed=evaluation.seed,
        unit=plan.ladder.unit,
        rows=[(label, text.replace("+/-", "±")) for label, text in evaluation.rows()],
        stretches=evaluation.blind_stretches[:_MOST_STRETCHES].tolist(),
        more_stretches=max(0, len(evaluation.blind_stretches) - _MOST_STRETCHES),
        backend=plan.spec.backend,
        plain_estimator=without_prior(plan).spec.backend.estimator,
        images={
            name: (chart.title, base64.b64encode(_picture(chart, "svg")).decode()) for name, chart in charts.items()
        },
    )


def _picture(chart: Chart, kind: str) -> bytes:
    import matplotlib

    picture = io.BytesIO()
    # Publishers refuse Matplotlib's default Type 3 fonts; 42 is TrueType.
    with matplotlib.rc_context({"svg.hashsalt": "stochadc", "pdf.fonttype": 42}):
        chart.plot().savefig(picture, format=kind, dpi=300, metadata=_METADATA[kind])
    return picture.getvalue()
