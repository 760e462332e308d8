"""Prints the tables of docs/theory.md, and redraws its plot. Every figure is simulated, from fixed seeds.

python benchmarks/accuracy.py [TABLE ...]
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pages import markdown_table

from stochadc.model.compiler import compile_plan
from stochadc.model.evaluation import evaluate, studies
from stochadc.model.evaluation.ensemble import draw_counts
from stochadc.model.evaluation.references import plain_count
from stochadc.model.evaluation.risks import draw_inputs
from stochadc.model.plan import Plan
from stochadc.model.statistics.priors import Prior
from stochadc.reports import study_plots

SAMPLES = 1_000_000
PLOT = Path(__file__).parents[1] / "docs" / "img" / "error.png"
Rows = Iterator[list[Any]]


def plan(levels: Any, redundancy: int, sigma: float, law: str = "normal", **keys: Any) -> Plan:
    """Levels at 0, 1, 2 … V unless listed. `prior` and `detect` are sections; the other keys are the backend's."""
    sections = {name: keys.pop(name) for name in ("prior", "detect") if name in keys}
    array = {"levels": levels, "redundancy": redundancy} | ({"spacing": 1.0} if isinstance(levels, int) else {})
    return compile_plan({"array": array, "offsets": {"distribution": law, "sigma": sigma}, "backend": keys} | sections)


def figures(core: Plan, samples: int = SAMPLES) -> dict[str, Any]:
    return evaluate(core, samples=samples, chips=2).figures()


def ratio(core: Plan, name: str = "mse_over_crlb") -> str:
    value = figures(core).get(name)
    return "none" if value is None else f"{value:.3f}"


def uneven_levels(count: int, rng: np.random.Generator) -> list[float]:
    return np.cumsum(rng.uniform(0.5, 1.5, count)).tolist()


def estimators() -> Rows:
    yield [
        "n × r, σ/Δv, n′",
        "plain count",
        "`linear`",
        "`ml`",
        "its weights",
        "3-bit weights",
        "4-bit weights",
        "fold",
    ]
    for *array, window in [(32, 8, 1, 8), (32, 32, 1, 8), (32, 128, 1, 8), (16, 32, 0.5, 4), (16, 64, 0.3, 4)]:
        keys = {"window": window, "prior": {"range": [(window - 1) / 2, array[0] - (window + 1) / 2]}}
        core, rng = plan(*array, **keys), np.random.default_rng(0)
        volts = draw_inputs(Prior.from_spec(core.spec.prior, core.ladder), SAMPLES, rng)
        plain = (
            np.mean((plain_count(draw_counts(core.ladder, volts, rng)[0]) - volts) ** 2) / figures(core, 100)["crlb"]
        )
        yield [
            f"{array[0]} × {array[1]}, {array[2]}, {window}",
            f"{plain:.3f}",
            ratio(plan(*array, estimator="linear", **keys)),
            ratio(core),
            " ".join(map(str, core.weights[0])),
            *(ratio(plan(*array, **keys, **more)) for more in ({"weight_bits": 3}, {"weight_bits": 4})),
            ratio(plan(*array, select="fold", **keys)),
        ]


def arrays() -> Rows:
    yield ["Array", "Window", "MSE / CRLB", "MSE / Bayes risk"]
    cores = {f"32 × 32, {law}": plan(32, 32, 1, law) for law in ("normal", "logistic", "laplace", "uniform")}
    cores["32 × 32, normal, steps of 0.5 to 1.5 Δv"] = plan(uneven_levels(32, np.random.default_rng(0)), 32, 1)
    cores |= {"63 × 1, normal, σ = 0.19 Δv": compile_plan("flash"), "1 × 2047, normal": compile_plan("stochastic")}
    for name, core in cores.items():
        yield [name, core.window, ratio(core), ratio(core, "mse_over_bayes_risk")]


def spread() -> Rows:
    rng, results = np.random.default_rng(2), []
    for _ in range(100):
        levels, redundancy = (round(np.exp(rng.uniform(0, top))) for top in (5, 6))
        sigma, law = np.exp(rng.uniform(np.log(0.2), np.log(6))), str(rng.choice(["normal", "logistic", "laplace"]))
        array = (uneven_levels(levels, rng) if levels > 2 and rng.random() < 0.25 else levels, redundancy, sigma, law)
        results.append(
            [
                figures(plan(*array), 200_000)["mse_over_crlb"],
                figures(plan(*array, select="fold"), 200_000)["mse_over_crlb"],
                figures(plan(*array, estimator="mmse"), 200_000)["mse_over_bayes_risk"],
                *(100 * studies.rounding_cost(plan(*array, estimator=name), 200_000, 0) for name in ("ml", "linear")),
            ]
        )
    yield ["", "`ml` / CRLB", "fold / CRLB", "`mmse` / Bayes risk", "rounding, `ml` (%)", "rounding, `linear` (%)"]
    for name, summary in (("Median", np.median), ("Worst", np.max)):
        yield [name, *(f"{value:.3f}" for value in summary(results, axis=0))]


def priors() -> Rows:
    yield ["Prior", "`ml`", "`mmse`", "`map`", "`mmae`, absolute error"]
    sections: dict[str, dict[str, Any]] = {"uniform": {}, "arcsine": {"distribution": "arcsine"}}
    sections |= {f"normal, {sigma} Δv": {"distribution": "normal", "sigma": sigma} for sigma in (2, 0.25, 0.1)}
    for name, prior in sections.items():
        cores = {rule: plan(32, 32, 1, estimator=rule, prior=prior) for rule in ("ml", "mmse", "map", "mmae")}
        yield [
            name,
            *(ratio(core, f"{'mae' if rule == 'mmae' else 'mse'}_over_bayes_risk") for rule, core in cores.items()),
        ]


def detection() -> Rows:
    yield ["Alphabet", "Table index", "Exact", "Core", "Ratio"]
    pam = {"symbols": [8.25 + step for step in range(16)]}
    cases: dict[str, dict[str, Any]] = {
        "PAM-16, symbols Δv apart": {"detect": pam},
        'The same, `weights = "unit"`': {"detect": pam, "weights": "unit"},
        "PAM-4, chances 0.4, 0.3, 0.2, 0.1": {
            "detect": {"symbols": pam["symbols"][6:10], "probabilities": [0.4, 0.3, 0.2, 0.1]}
        },
    }
    for name, keys in cases.items():
        core = plan(32, 8, 1, estimator="detect", **keys)
        exact, own = map(figures(core).get, ("exact_symbol_error_rate", "symbol_error_rate"))
        yield [name, "absolute" if core.absolute else "relative", f"{exact:.2%}", f"{own:.2%}", f"{own / exact:.3f}"]


def stuck() -> Rows:
    percents = (0, 0.1, 0.5, 2)
    yield ["Array", "Counting", *(f"{percent}% stuck" for percent in percents)]
    for levels, redundancy in ((32, 32), (128, 16)):
        for name, curve in studies.stuck_curves(plan(levels, redundancy, 1, window=8), 0, percents).items():
            yield [
                f"{levels} × {redundancy}",
                name,
                *(f"{y:.2f} ± {e:.2f}" for y, e in zip(curve.y, curve.error, strict=True)),
            ]


def sine() -> Rows:
    yield ["Array", "Median SNDR", "90% of chips reach"]
    result = evaluate("stochastic", chips=200).figures()
    median = f"{result['sine_sndr_db']:.1f} ± {result['sine_sndr_db_error']:.1f} dB"
    yield ["1 × 2047", median, f"{result['sine_sndr_db_p10']:.1f} dB"]


def plot() -> Rows:
    array = {"levels": 8, "first": 0.1, "spacing": 0.1, "redundancy": 64}
    core = compile_plan({"array": array, "offsets": {"sigma": 0.03}})
    figure = study_plots.error_by_input(core, 0)
    figure.savefig(PLOT, dpi=100)
    yield ["Wrote"]
    yield [PLOT.name]


TABLES = {table.__name__: table for table in (estimators, arrays, spread, priors, detection, stuck, sine, plot)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(TABLES):
        sys.exit(f"no table is named {', '.join(unknown)}; there are {', '.join(TABLES)}")
    for name in sys.argv[1:] or TABLES:
        header, *rows = TABLES[name]()
        print(f"\n{name}\n\n{markdown_table(header, rows)}", flush=True)
