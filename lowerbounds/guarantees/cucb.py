"""The regret bounds of CUCB with c = 1.5, and of its relatives for cascades.

With L = ln T, d items, and the `Constants` of the instance, approximation regret is at most:

============================  =====================================================================
max-norm                      Σ 12 B∞² L/Δ_i + (π²/3 + 1) d Δ_max
max-norm-gap-free             B∞ √(24 d T L) + (π²/3 + 1) d Δ_max
max-norm-triggered            Σ (24 L/p_i)(B∞²/Δ_i + Δ_max) + (π²/2 + 1) d Δ_max
max-norm-triggered-gap-free   B∞ √(48 d T L/p*) + Δ_max Σ 24 L/p_i + (π²/2 + 1) d Δ_max
one-norm                      Σ 48 B₁² K L/Δ_i + 2 B₁ d + (π²/3) d Δ_max
one-norm-gap-free             14 B₁ √(K d T L) + 2 B₁ d + (π²/3) d Δ_max
tpm                           Σ 576 B₁² K L/Δ_i + (π²/6) Δ_max Σ (⌈log₂(2 B₁ K/Δ_i)⌉₊ + 2) + 4 B₁ d
tpm-gap-free                  the same with every Δ_i at 24 B₁ √(K d L/T), plus T times that gap
============================  =====================================================================

The max-norm bounds follow Chen, Wang, Yuan and Wang (JMLR 2016), and the others Wang and Chen (NeurIPS
2017). Each leading constant was derived again from the radius, but the terms of tpm that do not grow with T
are recalled, and not checked against the paper. The two gap-free constants 24 and 48 are larger than the
printed ones, and are what the proofs give.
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


def _one_norm(constants: Constants, b: float) -> Formulas:
    d, worst, k, log = constants.n_items, constants.max_gap, constants.smoothness.most_triggered, math.log
    gaps = None if constants.gaps is None else constants.gaps[constants.gaps < math.inf]
    formulas: Formulas = {}
    if constants.triggering is not None and constants.triggering.min() == 1:
        rest = 2 * b * d + 2 * _ZETA * d * worst
        if gaps is not None:
            formulas["one-norm"] = lambda t: 48 * b**2 * k * log(t) * np.sum(1 / gaps) + rest
        formulas["one-norm-gap-free"] = lambda t: 14 * b * math.sqrt(k * d * t * log(t)) + rest
        return formulas

    def remainder(sizes: Floats) -> float:
        return _ZETA * worst * float(np.sum(np.ceil(np.log2(2 * b * k / sizes)).clip(0) + 2)) + 4 * b * d

    def gap_free(t: float) -> float:
        level = log(max(t, 2))
        split = 24 * b * math.sqrt(k * d * level / t)
        return 48 * b * math.sqrt(k * d * t * level) + remainder(np.full(d, split))

    if gaps is not None:
        formulas["tpm"] = lambda t: 576 * b**2 * k * log(t) * np.sum(1 / gaps) + remainder(gaps)
    return formulas | {"tpm-gap-free": gap_free}


def cucb_formulas(constants: Constants) -> Formulas:
    """Return the bounds whose constants are known. Those for triggering are left out if there is none."""
    (max_norm, tpm, _), chances = constants.smoothness, constants.triggering
    formulas = {} if max_norm is None or chances is None else _max_norm(constants, max_norm, chances)
    return formulas | ({} if tpm is None else _one_norm(constants, tpm))


def cucb_bounds(problem: Any) -> RegretBounds:
    """Return CUCB's bounds."""
    constants = constants_of(problem)
    return RegretBounds("cucb", cucb_formulas(constants), constants.max_gap, constants)


def _cascade(problem: Any, *, plain: bool) -> Constants:
    if not isinstance(problem, Cascade) or problem.structure.own_oracle:
        raise InputError("This policy's bounds need a cascade with the built-in oracle.")
    if plain and not problem.structure.is_click_list:
        raise InputError("This policy's bounds need a disjunctive cascade with slots.")
    return constants_of(problem)


def comb_cascade_bounds(problem: Any) -> RegretBounds:
    """Return CUCB's bounds and, for conjunctive lists, those of Kveton et al. (NeurIPS 2015).

    Their constant 4272 is recalled, and not checked against the paper. The 131 follows from it.
    """
    constants = _cascade(problem, plain=False)
    formulas, d, k, optimum = (
        cucb_formulas(constants),
        constants.n_items,
        problem.structure.size,
        problem.optimum,
    )
    if problem.structure.conjunctive and optimum > 0:
        if constants.gaps is not None:
            rate = 4272 * k / optimum * np.sum(1 / np.delete(constants.gaps, problem.best_action))
            formulas["conjunctive"] = lambda t: rate * math.log(t) + 2 * _ZETA * d
        formulas["conjunctive-gap-free"] = lambda t: (
            131 * math.sqrt(k * d * t * math.log(t) / optimum) + 2 * _ZETA * d
        )
    return RegretBounds("comb-cascade", formulas, constants.max_gap, constants)


def _suboptimal(problem: Cascade) -> tuple[Floats, float]:
    kth_mean = float(np.sort(problem.means)[-problem.structure.size])
    return problem.means[kth_mean - problem.means > TIE * kth_mean], kth_mean


def cascade_ucb1_bounds(problem: Any) -> RegretBounds:
    """Return Σ 12 ln T / (μ_K − μ_i) + π² d / 3, after Kveton et al. (ICML 2015), and derived again."""
    constants = _cascade(problem, plain=True)
    means, kth_mean = _suboptimal(problem)
    rate, rest = np.sum(12 / (kth_mean - means)), 2 * _ZETA * constants.n_items
    return RegretBounds(
        "cascade-ucb1", {"gaps": lambda t: rate * math.log(t) + rest}, constants.max_gap, constants
    )


def cascade_kl_ucb_bounds(problem: Any) -> RegretBounds:
    """Return Σ Δ_i (1 + ln(1/Δ_i)) ln T / kl(μ_i, μ_K), which holds only as T grows.

    It is recalled from Kveton et al. (ICML 2015), and not checked against the paper.
    """
    constants = _cascade(problem, plain=True)
    means, kth_mean = _suboptimal(problem)
    rate = sum(
        (kth_mean - mean) * (1 - math.log(kth_mean - mean)) / kl_bernoulli(mean, kth_mean) for mean in means
    )
    return RegretBounds(
        "cascade-kl-ucb", {"asymptotic": lambda t: rate * math.log(t)}, constants.max_gap, constants
    )
