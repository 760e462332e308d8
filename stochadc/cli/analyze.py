"""`stochadc analyze`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import common
from .reading import CaptureArgument, reading_capture, with_choices

if TYPE_CHECKING:
    from stochadc.model.capture import Choices

commands = typer.Typer()


@commands.command()
@with_choices
def analyze(
    capture: CaptureArgument,
    all_columns: Annotated[
        bool, typer.Option("--all-columns", help="Take each column as a record of the same converter.")
    ] = False,
    bits: Annotated[int | None, typer.Option(help="The converter's width, for figures to full scale.")] = None,
    spec: Annotated[
        str | None, typer.Option(metavar="SPEC", help="The array's spec, for a capture of comparator bits or indices.")
    ] = None,
    calibration: common.CalibrationOption = None,
    ramp: common.RampOption = None,
    sine: common.SineOption = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the results into this .png, .svg or .pdf.")] = None,
    as_json: common.JsonOption = False,
    *,
    choices: "Choices",
) -> None:
    """Measure SNDR, ENOB, SFDR, INL and DNL of any ADC's codes, and the health of a comparator array."""
    from stochadc.model import analysis

    if plot:
        from stochadc.reports.capture_plots import plot_analysis, plot_format

        plot_format(plot)
        common.protect_inputs([plot], spec, capture, calibration)
    with reading_capture(choices) as reading:
        result = analysis.analyze(
            capture,
            spec=spec,
            calibration=calibration,
            ramp=ramp,
            sine=sine,
            bits=bits,
            all_columns=all_columns,
            **reading,
        )
    if plot:
        plot_analysis(result, plot, capture.name)
    figures = result.figures()
    common.report({**figures, "notes": reading["notes"]}, "\n".join(_describe(figures)), as_json)


def _describe(figures: dict[str, Any]) -> Iterator[str]:
    records = f" in {figures['records']} records" * (figures["records"] > 1)
    yield f"{figures['samples']} samples of a {figures['signal']}{records}"
    if figures["sndr_db"] is not None:
        level = "" if figures["amplitude_dbfs"] is None else f" ({figures['amplitude_dbfs']:.2f} dBFS)"
        yield f"Tone    {figures['frequency']:.6g} of the sample rate, amplitude {figures['amplitude']:.6g}{level}"
        yield f"SNDR    {figures['sndr_db']:.2f} dB"
        yield f"ENOB    {figures['enob']:.2f} from that SNDR, with no correction to full scale"
        if figures["enob_full_scale"] is not None:
            yield f"        {figures['enob_full_scale']:.2f} corrected to full scale"
        yield f"SNR     {figures['snr_db']:.2f} dB"
        yield f"SFDR    {figures['sfdr_db']:.2f} dBc, spur at {figures['spur_frequency']:.6g} of the sample rate"
        if orders := figures["harmonics_dbc"]:
            yield f"THD     {figures['thd_db']:.2f} dBc, of harmonics up to {max(orders)}"
    if figures["codes"] is not None:
        best = f"{figures['inl_best_fit_max']:.2f} from the best-fitting line"
        yield f"INL     {figures['inl_max']:.2f} LSB from the end points, {best}"
        codes = f"codes {figures['codes'][0]} to {figures['codes'][-1]}"
        yield f"DNL     {figures['dnl_min']:+.2f} to {figures['dnl_max']:+.2f} LSB over {codes}"
        yield f"Missing {_some(figures['missing_codes'])}"
        if figures["lsb_volts"]:
            yield f"LSB     {1e3 * figures['lsb_volts']:.4g} mV"
    if health := figures["health"]:
        keys = "sigma", "sigma_error", "declared_sigma", "mean", "median_noise", "noise_resolution"
        sigma, error, declared, mean, noise, resolution = (1e3 * health[key] for key in keys)
        yield f"Offsets sigma {sigma:.3g} +/- {error:.2g} mV against {declared:.3g} declared, mean {mean:.2g} mV"
        level = f"{noise:.2g}" if noise > resolution else f"under about {resolution:.2g}"
        yield f"Noise   {level} mV rms in the median comparator"
        for label, name in (("Dead", "dead"), ("Noisy", "noisy"), ("Unswept", "unswept")):
            yield f"{label:7} {_some([f'{level}.{column}' for level, column in health[name]])}"
        yield "Comparators are named level.number, from 0; --json gives each one's threshold and noise."


def _some(items: Sequence[object]) -> str:
    if not len(items):
        return "none"
    return f"{len(items)}: {', '.join(map(str, items[:8]))}{', ...' * (len(items) > 8)}"
