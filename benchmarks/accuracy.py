"""Writes the tables of docs/theory.md, and redraws its plot. Every figure is simulated, from fixed seeds.

python benchmarks/accuracy.py [TABLE ...]
"""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from drawn_chips import chip_errors, error_over_bound, worst_single_loss
from pages import ROOT, markdown_table, write_sections

from stochadc.model import studies
from stochadc.model.compiler import compile_plan
from stochadc.model.enob import ramp_enob
from stochadc.model.evaluation import evaluate
from stochadc.model.evaluation.ensemble import draw_codes, draw_counts
from stochadc.model.information import crlb
from stochadc.model.plan import Plan
from stochadc.model.references import plain_count
from stochadc.model.statistics.ladder import spread_shares
from stochadc.model.statistics.priors import Prior
from stochadc.reports.study_charts import error_by_input

SAMPLES = 400_000
Rows = Iterator[list[Any]]


def plan(levels: Any, redundancy: int, sigma: Any, law: str = "normal", mean: Any = 0.0, **keys: Any) -> Plan:
    """Levels at 0, 1, 2 … V unless listed. `prior` and `detect` are sections; the other keys are the backend's."""
    sections = {name: keys.pop(name) for name in ("prior", "detect") if name in keys}
    array = {"levels": levels, "redundancy": redundancy} | ({"spacing": 1.0} if isinstance(levels, int) else {})
    offsets = {"distribution": law, "sigma": sigma, "mean": mean}
    return compile_plan({"array": array, "offsets": offsets, "backend": keys} | sections)


def figures(core: Plan, samples: int = SAMPLES) -> dict[str, Any]:
    return evaluate(core, samples=samples, chips=2).figures()


def ratio(core: Plan, name: str) -> str:
    value = figures(core, 100_000).get(name)
    return "none" if value is None else f"{value:.3f}"


def over_bound(core: Plan, samples: int = SAMPLES, *, plain: bool = False) -> float:
    """The core's mean square error, or a plain count's, over the mean CRLB."""
    prior, rng = Prior.from_spec(core.spec.prior, core.ladder), np.random.default_rng(0)
    volts = prior.quantiles(spread_shares(samples))
    read = plain_count(draw_counts(core.ladder, volts, rng)[0]) if plain else core.volts(draw_codes(core, volts, rng))
    return float(np.mean((read - volts) ** 2) / crlb(core.ladder, prior.quantiles(spread_shares(10_946))).mean())


def name_of(array: tuple[int, int, float]) -> str:
    return f"{array[0]} × {array[1]}, {array[2]}"


def uneven_levels(count: int, rng: np.random.Generator) -> list[float]:
    return np.cumsum(rng.uniform(0.5, 1.5, count)).tolist()


def estimators() -> Rows:
    yield ["n × r, σ/Δv, n′", "plain count", "`linear`", "`ml`", "its weights", "3-bit weights", "4-bit weights"]
    for *array, window in [(32, 8, 1, 8), (32, 32, 1, 8), (32, 128, 1, 8), (16, 32, 0.5, 4), (16, 64, 0.3, 4)]:
        keys = {"window": window, "prior": {"range": [(window - 1) / 2, array[0] - (window + 1) / 2]}}
        core = plan(*array, **keys)
        simple = over_bound(core, plain=True), over_bound(plan(*array, estimator="linear", **keys)), over_bound(core)
        yield [
            f"{name_of(array)}, {window}",
            *(f"{value:.3f}" for value in simple),
            " ".join(map(str, core.weights[0])),
            *(f"{over_bound(plan(*array, **keys, weight_bits=bits)):.3f}" for bits in (3, 4)),
        ]


def arrays() -> Rows:
    yield ["Array", "Window", "MSE / CRLB", "MSE / Bayes risk"]
    cores = {f"32 × 32, {law}": plan(32, 32, 1, law) for law in ("normal", "logistic", "laplace", "uniform")}
    cores["32 × 32, normal, steps of 0.5 to 1.5 Δv"] = plan(uneven_levels(32, np.random.default_rng(0)), 32, 1)
    cores |= {"63 × 1, normal, σ = 0.19 Δv": compile_plan("flash"), "1 × 2047, normal": compile_plan("stochastic")}
    for name, core in cores.items():
        found = map(figures(core).get, ("mse_over_crlb", "mse_over_bayes_risk"))
        yield [name, core.window, *("none" if value is None else f"{value:.3f}" for value in found)]


def spread() -> Rows:
    rng, results = np.random.default_rng(2), []
    for _ in range(25):
        levels, redundancy = (round(np.exp(rng.uniform(0, top))) for top in (5, 6))
        sigma, law = np.exp(rng.uniform(np.log(0.2), np.log(6))), str(rng.choice(["normal", "logistic", "laplace"]))
        array = (uneven_levels(levels, rng) if levels > 2 and rng.random() < 0.25 else levels, redundancy, sigma, law)
        results.append(
            [
                *(over_bound(plan(*array, select=select), 100_000) for select in ("exact", "vote", "fold")),
                figures(plan(*array, estimator="mmse"), 40_000)["mse_over_bayes_risk"],
                *(100 * studies.rounding_cost(plan(*array, estimator=name), 25_000, 0) for name in ("ml", "linear")),
            ]
        )
    yield ["", "`exact`", "`vote`", "`fold`", "`mmse` / Bayes risk", "rounding, `ml` (%)", "rounding, `linear` (%)"]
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


def selections() -> Rows:
    yield ["n × r, σ/Δv", "`exact`", "`vote`", "`vote`, one level narrower", "`fold`"]
    for array in [(32, 32, 1), (128, 16, 1), (50, 12, 1.7), (16, 64, 0.3), (64, 2, 1)]:
        exact, vote, fold = (plan(*array, select=select) for select in ("exact", "vote", "fold"))
        cores = (
            exact,
            vote,
            plan(*array, select="vote", window=vote.window - 1, stride=min(vote.stride, max(1, vote.window - 2))),
            fold,
        )
        yield [name_of(array), *(f"{over_bound(core):.3f} ({core.window})" for core in cores)]


def stuck() -> Rows:
    shares = (0, 0.001, 0.005, 0.02)
    yield ["Array", "Selection (window)", *(f"{share:.1%} stuck" for share in shares)]
    for levels, redundancy, chips in ((32, 32, 200), (128, 16, 60)):
        cores = {f"`{select}`": plan(levels, redundancy, 1, select=select) for select in ("exact", "vote", "fold")}
        for name, core in (cores | {"none": plan(levels, redundancy, 1, window=levels, weights="unit")}).items():
            enobs = (ramp_enob(core.ladder.span, np.median(chip_errors(core, chips, share))) for share in shares)
            yield [f"{levels} × {redundancy}", f"{name} ({core.window})", *(f"{enob:.2f}" for enob in enobs)]


def one_dead() -> Rows:
    yield ["n × r, σ/Δv", "Settings", "Window", "Median chip", "Worst chip", "Chips over half a bit"]
    exact, vote = {}, {"select": "vote"}
    cases = [((16, 64, 0.2), keys) for keys in ({"window": 3}, exact, vote)]
    cases += [((32, 32, 1), keys) for keys in (exact, vote, vote | {"voters": 5})]
    cases += [
        ((64, 2, 1), vote),
        ((64, 1, 1), vote),
        ((63, 1, 0.19), exact),
        ((16, 1, 0.2), exact),
        ((8, 4, 0.3), exact),
    ]
    for array, keys in cases:
        core = plan(*array, **keys)
        losses, settings = worst_single_loss(core, 100), ", ".join(f"`{key} = {keys[key]!r}`" for key in keys)
        summary = f"{np.median(losses):.2f}", f"{losses.max():.2f}", f"{np.mean(losses > 0.5):.0%}"
        yield [name_of(array), settings.replace("'", '"') or "defaults", core.window, *summary]


def by_reference() -> Rows:
    yield ["Settings", "With the laws by reference", "With the middle reference's law for all"]
    sigma, mean = [[0, 1.35], [8, 1.0], [16, 1.1], [31, 1.3]], [[0, -0.05], [31, -0.3]]
    settings = {"select": ("exact", "vote", "fold"), "estimator": ("mmse", "linear")}
    for key, value in ((key, value) for key, values in settings.items() for value in values):
        core = plan(32, 32, sigma, mean=mean, **{key: value})
        unaware = plan(32, 32, 1.1, mean=-0.175, **{key: value})
        ratios = error_over_bound(core, 200_000), error_over_bound(unaware, 50_000, truth=core)
        yield [f'`{key} = "{value}"`', f"{ratios[0]:.3f}", f"{ratios[1]:.2f}"]


def sine() -> Rows:
    yield ["Array", "Median SNDR", "90% of chips reach"]
    result = evaluate("stochastic", chips=200).figures()
    median = f"{result['sine_sndr_db']:.1f} ± {result['sine_sndr_db_error']:.1f} dB"
    yield ["1 × 2047", median, f"{result['sine_sndr_db_p10']:.1f} dB"]


def plot() -> None:
    array = {"levels": 8, "first": 0.1, "spacing": 0.1, "redundancy": 64}
    core = compile_plan({"array": array, "offsets": {"sigma": 0.03}})
    error_by_input(core, 0)["error"].plot().savefig(ROOT / "docs" / "img" / "error.png", dpi=200)


TABLES = {
    table.__name__: table
    for table in (estimators, arrays, sine, spread, selections, stuck, one_dead, by_reference, priors, detection)
}

if __name__ == "__main__":
    names = [*TABLES, "plot"]
    if unknown := set(sys.argv[1:]) - set(names):
        sys.exit(f"nothing is named {', '.join(unknown)}; there are {', '.join(names)}")
    for name in sys.argv[1:] or names:
        if name == "plot":
            plot()
        else:
            header, *rows = TABLES[name]()
            write_sections("docs/theory.md", {name: markdown_table(header, rows)})
