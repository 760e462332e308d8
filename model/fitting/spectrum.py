"""SNDR and its parts by least-squares sine fit, which needs no window and no coherent tone.

Frequencies are in cycles a sample. A tone above Nyquist, and every harmonic, is fitted where it aliases to.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from stochadc.model.arrays import Floats, chunks
from stochadc.model.enob import sine_enob
from stochadc.model.errors import InputError

HIGHEST_HARMONIC = 10
MIN_SAMPLES = 16
# Over less than about two cycles, harmonics can stand in for a change of frequency.
MIN_CYCLES = 1.9
# A number of cycles within so many standard errors of a whole one is taken as whole.
COHERENT_SIGMAS = 2.5
_PADDING = 4  # of the transform that finds the tone, so that its peak is within an eighth of a bin
_PIECE = 4096  # samples whose basis fits in the cache
_SPECTRUM_BINS = 8192
# Each harmonic has two weights to fit, and together they may take a third of the record's freedom.
_SAMPLES_PER_HARMONIC = 6


def decibels(ratio: float) -> float:
    with np.errstate(divide="ignore"):
        return float(10 * np.log10(ratio))


def aliased(frequency: float) -> float:
    return abs(frequency - round(frequency))


@dataclass(frozen=True, repr=False)
class SineFit:
    """`offset + amplitude × cos(2π (frequency × t + phase))` at sample `t`, with its harmonics and what is left."""

    frequency: float
    phase: float
    amplitude: float
    offset: float
    harmonics: dict[int, float]  # the power of each order that can be told from the tone and from lower orders
    residual: Floats

    def __repr__(self) -> str:
        return f"<SineFit: amplitude {self.amplitude:.6g} at {self.frequency:.6g} of the sample rate>"

    @property
    def cycles(self) -> float:
        return self.frequency * len(self.residual)

    @property
    def power(self) -> float:
        return self.amplitude**2 / 2

    @property
    def error_power(self) -> float:
        """Noise and distortion together."""
        return float(np.mean(self.residual**2)) + sum(self.harmonics.values())


@dataclass(frozen=True, repr=False)
class Tone:
    """The dynamic figures of one or more records, from their mean powers."""

    frequency: float
    amplitude: float
    error_rms: float
    sndr_db: float
    snr_db: float
    thd_db: float
    sfdr_db: float
    spur_frequency: float
    harmonics_dbc: dict[int, float]
    spectrum_dbc: Floats  # of all but the tone, from 0 to half the sample rate

    def __repr__(self) -> str:
        return f"<Tone: SNDR {self.sndr_db:.2f} dB, SFDR {self.sfdr_db:.2f} dB, ENOB {self.enob:.2f}>"

    @property
    def enob(self) -> float:
        """From the SNDR as measured, with no credit for a tone below full scale."""
        return sine_enob(self.sndr_db)


def sndr_db(samples: ArrayLike) -> float:
    """The SNDR of the strongest tone in a record."""
    fit = fit_sine(samples)
    with np.errstate(divide="ignore"):
        return decibels(np.divide(fit.power, fit.error_power))


def fit_sine(samples: ArrayLike) -> SineFit:
    """The strongest tone: the four-parameter fit, made jointly with the harmonics so that they cannot bias it."""
    values = np.asarray(samples, dtype=float)
    if values.ndim != 1 or len(values) < MIN_SAMPLES or not np.isfinite(values).all() or not np.ptp(values):
        raise InputError(f"a sine fit needs one record of at least {MIN_SAMPLES} finite samples that vary")
    mean = float(values.mean())
    values = values - mean
    frequency = _refined(values, _strongest(values), [1])
    orders = _distinct_orders(frequency, len(values))
    frequency = _refined(values, frequency, orders)
    weights, gram = _solve(values, frequency, orders)
    # A tone that chance cannot tell from a coherent one is taken as coherent, and then gives a transform's figures.
    # The Cramér-Rao bound on the number of cycles is 6 σ² / (π² A² N).
    noise, cycles = max(np.mean(values**2) - weights @ gram @ weights, 0), frequency * len(values)
    doubt = np.sqrt(6 * noise / len(values)) / (np.pi * (np.hypot(weights[1], weights[2]) or 1))
    if round(cycles) and abs(cycles - round(cycles)) < COHERENT_SIGMAS * doubt:
        frequency = min(round(cycles) / len(values), 0.5)
        weights, gram = _solve(values, frequency, orders)
    residual = np.concatenate([values[rows] - weights @ basis for rows, basis in _bases(values, frequency, orders)])
    pairs = {order: slice(2 * place + 1, 2 * place + 3) for place, order in enumerate(orders)}
    harmonics = {order: float(weights[pair] @ gram[pair, pair] @ weights[pair]) for order, pair in pairs.items()}
    del harmonics[1]
    tone = complex(weights[1], -weights[2])
    return SineFit(frequency, float(np.angle(tone)) / (2 * np.pi), abs(tone), mean + weights[0], harmonics, residual)


def measure_tone(records: Iterable[ArrayLike]) -> Tone:
    """Fit each record by itself, so that their phases need not agree, and average the powers."""
    totals, weight = np.zeros(4 + HIGHEST_HARMONIC + 1), 0
    spectrum, orders, spur_frequency, frequency = np.zeros(0), set[int](), 0.0, 0.0
    for record in records:
        fit = fit_sine(record)
        size = len(fit.residual)
        if not weight:
            frequency, spectrum = fit.frequency, np.zeros(min(size // 2, _SPECTRUM_BINS) + 1)
        # As in a transform, the noise at a harmonic's frequency counts as that harmonic, so the parts add up.
        noise = np.mean(fit.residual**2)
        spur = _strongest(fit.residual)
        spur_frequency = spur_frequency or spur
        harmonics = [fit.harmonics.get(order, 0.0) for order in range(HIGHEST_HARMONIC + 1)]
        totals += size * np.array([fit.power, fit.error_power, noise, _spur_power(fit, spur), *harmonics])
        spectrum += size * _periodogram(fit.residual, len(spectrum))
        orders |= set(fit.harmonics)
        weight += size
    if not weight:
        raise InputError("there is no record to measure")
    power = totals[0] / weight
    (error, noise, spur), shares = totals[1:4] / totals[0], totals[4:] / totals[0]
    spectrum /= totals[0]
    for order in orders:
        spectrum[round(aliased(order * frequency) * 2 * (len(spectrum) - 1))] += shares[order]
    return Tone(
        frequency=frequency,
        amplitude=float(np.sqrt(2 * power)),
        error_rms=float(np.sqrt(error * power)),
        sndr_db=-decibels(error),
        snr_db=-decibels(noise),
        thd_db=decibels(shares.sum()),
        sfdr_db=-decibels(max(spur, shares.max())),
        spur_frequency=spur_frequency if spur > shares.max() else aliased(int(shares.argmax()) * frequency),
        harmonics_dbc={order: decibels(shares[order]) for order in sorted(orders)},
        spectrum_dbc=10 * np.log10(np.maximum(spectrum, 1e-30)),
    )


def _spur_power(fit: SineFit, spur: float) -> float:
    if not 1.5 < abs(spur - fit.frequency) * len(fit.residual) < 100:
        return _explained(fit.residual, spur)
    # The tone's fit has taken up a little of a spur this close, which fitting them together gives back.
    tone = np.array([0, np.cos(2 * np.pi * fit.phase), -np.sin(2 * np.pi * fit.phase), 0, 0])
    weights, gram = _solve(fit.residual, fit.frequency, [1, spur / fit.frequency], tone)
    return float(weights[3:5] @ gram[3:5, 3:5] @ weights[3:5])


def _periodogram(values: Floats, bins: int) -> Floats:
    """Hann-windowed power, scaled so that a tone reads its own power; each bin keeps the highest that it covers."""
    window = np.hanning(len(values))
    power = 2 * np.abs(fft.rfft(values * window) / window.sum()) ** 2
    return np.maximum.reduceat(power, np.arange(bins) * len(power) // bins)


def _strongest(values: Floats) -> float:
    size = fft.next_fast_len(_PADDING * len(values) // 2, real=True) * 2
    magnitude = np.abs(fft.rfft((values / (np.abs(values).max() or 1)).astype(np.float32), size))
    peak = 1 + int(magnitude[1:].argmax())
    if min(peak, size // 2 - peak) < 2 * _PADDING:
        # Near 0 and Nyquist a tone overlaps its own image, and the transform's peak misleads.
        bins = np.arange(0.2, 3, 0.2) if peak < size // 4 else len(values) / 2 - np.arange(0, 3, 0.2)
        return float(max(bins / len(values), key=lambda frequency: _explained(values, frequency)))
    left, middle, right = magnitude[peak - 1 : peak + 2].astype(float)
    return float(peak + (right - left) / (2 * (2 * middle - left - right) or 1)) / size


def _explained(values: Floats, frequency: float) -> float:
    weights, gram = _solve(values, frequency, [1])
    return float(weights @ gram @ weights)


def _distinct_orders(frequency: float, samples: int) -> list[int]:
    """The tone, and each harmonic that lies clear of DC and of those before it."""
    orders = [1]
    if frequency * samples <= MIN_CYCLES:
        return orders
    for order in range(2, min(HIGHEST_HARMONIC, samples // _SAMPLES_PER_HARMONIC) + 1):
        taken = [0.0, *(aliased(lower * frequency) for lower in orders)]
        if min(abs(aliased(order * frequency) - other) for other in taken) * samples > 0.9:
            orders.append(order)
    return orders


def _bases(values: Floats, frequency: float, orders: Sequence[float]) -> Iterator[tuple[slice, Floats]]:
    """For each piece of the record: a row of ones, then the cosine and sine of each order."""
    rates = frequency * np.array(orders)[:, None]
    turns = np.exp(2j * np.pi * rates * np.arange(min(_PIECE, len(values))))
    for rows in chunks(len(values), 1, _PIECE):
        phasors = turns[:, : rows.stop - rows.start] * np.exp(2j * np.pi * (rates * rows.start % 1))
        basis = np.ones((1 + 2 * len(orders), phasors.shape[1]))
        basis[1::2], basis[2::2] = phasors.real, phasors.imag
        yield rows, basis


def _solve(
    values: Floats, frequency: float, orders: Sequence[float], at: Floats | None = None
) -> tuple[Floats, Floats]:
    """The basis's weights and mean products. `at` is an earlier fit, whose derivative by frequency is then added."""
    size = 1 + 2 * len(orders) + (at is not None)
    gram, moments = np.zeros((size, size)), np.zeros(size)
    if at is not None:
        slopes = np.zeros(size - 1)
        slopes[1::2], slopes[2::2] = at[2::2] * orders, -at[1::2] * orders
        slopes /= np.hypot(at[1], at[2]) or 1
    for rows, basis in _bases(values, frequency, orders):
        if at is not None:
            basis = np.vstack([basis, slopes @ basis * (np.arange(rows.start, rows.stop) / len(values) - 0.5)])
        gram += basis @ basis.T
        moments += basis @ values[rows]
    return np.linalg.lstsq(gram, moments, rcond=1e-10)[0].astype(float), gram / len(values)


def _refined(values: Floats, frequency: float, orders: Sequence[float]) -> float:
    """Gauss-Newton steps on the frequency, none longer than a quarter of a bin."""
    weights, _ = _solve(values, frequency, orders)
    for _ in range(12):
        solution, _ = _solve(values, frequency, orders, weights)
        bins = solution[-1] / (2 * np.pi * (np.hypot(weights[1], weights[2]) or 1))
        frequency = float(np.clip(frequency + np.clip(bins, -0.25, 0.25) / len(values), 0.1 / len(values), 0.5))
        if abs(bins) < 1e-5:
            break
        weights, _ = _solve(values, frequency, orders)
    return frequency
