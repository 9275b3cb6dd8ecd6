"""The standard instances, and the baselines that fit an instance."""

from typing import Any, NamedTuple

import numpy as np

from ...core.rewards import Bernoulli, Gaussian
from ...envs.adversarial import Adversarial
from ...envs.drifting import Flipping, Piecewise, Switching
from ...envs.files import load
from ...envs.problem import Problem
from ...envs.semibandit import Bandit, SemiBandit
from ...envs.triggered.kmax import KMax
from ...oracles.sets.listed import Listed
from ...policies.base import fitting, named_policies

SIZES = {"quick": (20_000, 40), "full": (200_000, 200)}
"""The horizon and the number of runs of each suite."""

# The first group that fits is taken, of those for the problem's class or for something its structure has.
_BASELINES: tuple[tuple[Any, tuple[str, ...]], ...] = (
    (Piecewise | Flipping | Switching, ("cusum-ucb", "sw-ucb", "thompson")),
    (Piecewise, ("cd-cucb", "sw-cts", "cts")),
    (Adversarial, ("osmd", "combexp", "fpl")),
    (Problem, ("cascade-kl-ucb", "cascade-ucb1", "cts")),
    ("graph", ("ts-n", "ucb-n")),
    ("means_set", ("structured-imed", "kl-ucb", "thompson")),
    ("covariance", ("correlated-ts", "escb", "cucb")),
    (Problem, ("kl-ucb", "thompson", "ucb1")),
    (Problem, ("ucb1", "thompson")),
    (Problem, ("escb", "cts", "cucb")),
    (KMax, ("sdcb", "cts", "cucb")),
    (Problem, ("cts", "cucb")),
)


class Instance(NamedTuple):
    """A problem, and what it tests."""

    problem: Problem
    purpose: str = ""


def standard_instances(suite: str) -> dict[str, Instance]:
    """Return the instances of a suite, by name."""

    def two_actions(size: int) -> Listed:
        return Listed(2 * size, [range(size), range(size, 2 * size)])

    blocks = np.kron(np.eye(2), np.ones((10, 10)))
    quick = {
        "nine-arms": Instance(load("bernoulli-9"), "Nine arms with means from 0.1 to 0.9: the easy case."),
        "rare-clicks": Instance(
            load("bernoulli-rare"),
            "Ten arms with click rates from 1% to 10% (Garivier and Cappé, 2011). A bonus that ignores the "
            "small variance explores far too long.",
        ),
        "tiny-gaps": Instance(
            Bandit(Bernoulli([0.5, 0.48, 0.48, 0.47, 0.46])),
            "Five arms within 0.04 of each other. A policy that commits early often keeps a wrong one.",
        ),
        "matching": Instance(
            load("matching-5x5"),
            "Perfect matchings of 5 with 5. The 120 actions share 25 items, and a bonus for each item "
            "alone explores too much.",
        ),
        "two-long-actions": Instance(
            SemiBandit(two_actions(15), Bernoulli([0.9] * 15 + [0.8] * 15)),
            "Two actions of 15 items each, after Zhang and Combes (2021). Independent draws for 15 items are "
            "almost never all high, so Thompson sampling may never try the better action.",
        ),
        "correlated": Instance(
            SemiBandit(two_actions(10), Gaussian([0.3] * 10 + [0.0] * 10, covariance=blocks)),
            "Two actions, each of ten items that move as one. A policy that takes them to be independent is "
            "too sure of itself (Degenne and Perchet, 2016).",
        ),
        "routing": Instance(
            load("routing-gaussian"),
            "The quickest route across the Abilene backbone: costs, and Gaussian noise.",
        ),
        "cascade": Instance(
            load("cascade-16"),
            "Lists of 2 of 16 items, read until the first click (Kveton, Szepesvári, Wen and Ashkan, 2015). "
            "An item that is played is not always seen.",
        ),
    }
    if suite == "quick":
        return quick
    return quick | {
        "best-5-of-15": Instance(load("5-of-15"), "The best 5 of 15 evenly spaced arms."),
        "gaussian-matching": Instance(
            load("matching-gaussian"), "Matchings with uneven gaps and Gaussian noise."
        ),
    }


def default_baselines(problem: Problem) -> list[str]:
    """Return the usual policies for a kind of problem or, if it has none, the first three that fit."""
    structure, known = problem.structure, named_policies()
    for kind, names in _BASELINES:
        meant = hasattr(structure, kind) if isinstance(kind, str) else isinstance(problem, kind)
        if meant and all(name in known and not known[name]().misfit(structure) for name in names):
            return list(names)
    return [name for name in fitting(structure) if name not in ("random", "fixed")][:3]
