"""The regret bounds of CUCB with c = 1.5, and of its relatives for cascades.

With L = ln T, d items, and the `Constants` of the instance, approximation regret is at most:

============================  =====================================================================
max-norm                      Σ 12 B∞² L/Δ_i + (π²/3 + 1) d Δ_max
max-norm-clustered            the same, with one term of the sum for each cluster
max-norm-gap-free             B∞ √(24 d T L) + (π²/3 + 1) d Δ_max
max-norm-triggered            Σ (24 L/p_i)(B∞²/Δ_i + Δ_max) + (π²/2 + 1) d Δ_max
max-norm-triggered-gap-free   B∞ √(48 d T L/p*) + Δ_max Σ 24 L/p_i + (π²/2 + 1) d Δ_max
one-norm, tpm                 Σ 48 B₁² K L/Δ_i + 2 B₁ d + (π²/3) d Δ_max
either, with -gap-free        14 B₁ √(K d T L) + 2 B₁ d + (π²/3) d Δ_max
============================  =====================================================================

The max-norm bounds are Theorems 1 and 2 of Chen, Wang, Yuan and Wang (2016), and for clusters Theorem 3 in
the supplement of Chen, Wang and Yuan (2013). The others are under the conditions of Wang and Chen (2017),
with constants that the manual's proofs derive.
"""

import math
from typing import Any

import numpy as np

from ...core.arrays import TIE, Floats
from ...core.divergence import kl_bernoulli
from ...core.errors import InputError
from ...envs.triggered.cascade import Cascade
from .functions import Formulas, RegretBounds
from .gaps import Constants, constants_of

_ZETA = math.pi**2 / 6


def _max_norm(constants: Constants, b: float, chances: Floats) -> Formulas:
    d, worst, gaps, log = constants.n_items, constants.max_gap, constants.gaps, math.log
    formulas: Formulas = {}
    if chances.min() == 1:
        rest = (2 * _ZETA + 1) * d * worst
        if gaps is not None:
            formulas["max-norm"] = lambda t: 12 * b**2 * log(t) * np.sum(1 / gaps) + rest
            if constants.clusters is not None and len(constants.clusters) < d:
                clustered = 12 * b**2 * np.sum(1 / gaps[constants.clusters])
                formulas["max-norm-clustered"] = lambda t: clustered * log(t) + rest
        formulas["max-norm-gap-free"] = lambda t: b * math.sqrt(24 * d * t * log(t)) + rest
    elif chances.min() > 1e-100:
        rest = (3 * _ZETA + 1) * d * worst
        if gaps is not None:
            rate = 24 * np.sum(((b**2 / gaps + worst) / chances)[gaps < math.inf])
            formulas["max-norm-triggered"] = lambda t: rate * log(t) + rest
        formulas["max-norm-triggered-gap-free"] = lambda t: (
            b * math.sqrt(48 * d * t * log(t) / chances.min())
            + 24 * worst * log(t) * np.sum(1 / chances)
            + rest
        )
    return formulas


def one_norm_formulas(constants: Constants, b: float, names: tuple[str, str]) -> Formulas:
    """Return the bound with gaps, if they are known, and the one without, under these two names."""
    d, k, gaps = constants.n_items, constants.smoothness.most_triggered, constants.gaps
    rest = 2 * b * d + 2 * _ZETA * d * constants.max_gap
    formulas: Formulas = {}
    if gaps is not None:
        formulas[names[0]] = lambda t: 48 * b**2 * k * math.log(t) * np.sum(1 / gaps) + rest
    return formulas | {names[1]: lambda t: 14 * b * math.sqrt(k * d * t * math.log(t)) + rest}


def cucb_formulas(constants: Constants) -> Formulas:
    """Return the bounds whose constants are known. Those for triggering are left out if there is none."""
    (max_norm, tpm, _), chances = constants.smoothness, constants.triggering
    formulas = {} if max_norm is None or chances is None else _max_norm(constants, max_norm, chances)
    name = "one-norm" if chances is not None and chances.min() == 1 else "tpm"
    return formulas | ({} if tpm is None else one_norm_formulas(constants, tpm, (name, f"{name}-gap-free")))


def cucb_bounds(problem: Any) -> RegretBounds:
    """Return CUCB's bounds."""
    constants = constants_of(problem)
    return RegretBounds("cucb", cucb_formulas(constants), constants.max_gap, constants)


def _cascade(problem: Any) -> Constants:
    if (
        not isinstance(problem, Cascade)
        or problem.structure.own_oracle
        or not problem.structure.is_click_list
    ):
        raise InputError(
            "This policy's bounds need a disjunctive cascade with slots and the built-in oracle."
        )
    return constants_of(problem)


def _suboptimal(problem: Cascade) -> tuple[Floats, float]:
    kth_mean = float(np.sort(problem.means)[-problem.structure.size])
    return problem.means[kth_mean - problem.means > TIE * kth_mean], kth_mean


def cascade_ucb1_bounds(problem: Any) -> RegretBounds:
    """Return Σ 12 ln T / (μ_K − μ_i) + π² d / 3: Theorem 2 of Kveton, Szepesvári, Wen and Ashkan (2015).

    Its free first samples cost at most 1 an item here, and its constant term has over 2 an item to spare.
    """
    constants = _cascade(problem)
    means, kth_mean = _suboptimal(problem)
    rate, rest = np.sum(12 / (kth_mean - means)), 2 * _ZETA * constants.n_items
    return RegretBounds(
        "cascade-ucb1", {"gaps": lambda t: rate * math.log(t) + rest}, constants.max_gap, constants
    )


def cascade_kl_ucb_bounds(problem: Any) -> RegretBounds:
    """Return Σ Δ_i (1 + ln(1/Δ_i)) ln T / kl(μ_i, μ_K), which holds only as T grows.

    It is the leading term of Theorem 3 of Kveton, Szepesvári, Wen and Ashkan (2015).
    """
    constants = _cascade(problem)
    means, kth_mean = _suboptimal(problem)
    rate = sum(
        (kth_mean - mean) * (1 - math.log(kth_mean - mean)) / kl_bernoulli(mean, kth_mean) for mean in means
    )
    return RegretBounds(
        "cascade-kl-ucb", {"asymptotic": lambda t: rate * math.log(t)}, constants.max_gap, constants
    )
