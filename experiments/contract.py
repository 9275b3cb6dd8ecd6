"""Checks that a user's own action set, reward family or policy keeps its contract."""

import itertools
import math

import numpy as np

from ..core.arrays import TIE, Ints
from ..core.errors import InputError
from ..core.own_family import FamilyRewards
from ..core.rewards import Exponential, Poisson, Rewards
from ..core.seeding import noise_key
from ..envs.problem import Problem
from ..oracles.backends import open_model
from ..oracles.sets.base import ActionSet
from ..oracles.sets.operations import IN, OUT
from ..policies.base import Policy
from .simulate import simulate

_TRIALS, _MOST_LISTED, _DRAWS, _ROUNDS = 60, 500, 2000, 200

# A right sampler fails one such test in about 10⁸.
_STANDARD_ERRORS = 6.0


def _demand(holds: object, part: object, fault: str) -> None:
    if not holds:
        raise InputError(f"{type(part).__name__} breaks its contract: {fault}")


def _check_set(actions: ActionSet, rng: np.random.Generator) -> None:
    """Every answer is an action, so no answer may be beaten by another that respects the same forcing."""
    _demand(hasattr(actions, "n_items"), actions, "it must set n_items.")
    actions.require_action()
    n_items, known = actions.n_items, list(itertools.islice(actions, _MOST_LISTED))
    model = actions.model()
    session = None if model is None else open_model(model)
    trials = []
    for trial in range(_TRIALS):
        weights = rng.normal(rng.choice([-1, 0, 0, 1]), 1, n_items) * 10.0 ** rng.integers(-3, 4)
        fixed = np.zeros(n_items, np.int8)
        chosen = rng.choice(n_items, min(n_items, trial % 4), replace=False)
        fixed[chosen] = rng.choice([IN, OUT], len(chosen))
        answer = actions.constrained(weights, fixed)
        trials.append((weights, fixed, answer))
        if answer is not None:
            _demand(
                answer in actions, actions, f"it gave {answer.tolist()}, but refuses it when it is forced."
            )
            known.append(answer)
        if session is not None and answer is not None and not len(chosen):
            value = session.maximize(np.pad(weights, (0, session.shape[1] - n_items))).value
            agree = abs(value - weights[answer].sum()) <= 1e-6 * np.abs(weights).sum()
            _demand(
                agree, actions, f"model() reaches {value:g} where best() reaches {weights[answer].sum():g}."
            )
    for (weights, fixed, answer), rival in itertools.product(trials, known):
        if (fixed[rival] != OUT).all() and np.count_nonzero(fixed[rival]) == np.count_nonzero(fixed == IN):
            value = -math.inf if answer is None else weights[answer].sum()
            if weights[rival].sum() > value + 100 * TIE * np.abs(weights).sum():
                given = f"weights {np.array2string(weights, precision=3)} and fixed {fixed}"
                _demand(False, actions, f"for {given} it gave {answer}, but {rival} is better.")


def _check_rewards(rewards: Rewards, rng: np.random.Generator, seed: int) -> None:
    _demand(hasattr(rewards, "means"), rewards, "it must call super().__init__(means, ...).")
    sampler, twin = rewards.sampler(noise_key(seed, 0)), rewards.sampler(noise_key(seed, 0))
    exact = isinstance(rewards, FamilyRewards | Poisson | Exponential)
    for item in rng.permutation(len(rewards))[:20].tolist():
        draws = np.array([sampler.draw(t, item) for t in range(1, _DRAWS + 1)])
        repeated = [twin.draw(t, item) for t in range(1, 51)]
        _demand(np.array_equal(draws[:50], repeated), rewards, "sample must take all randomness from rng.")
        mean, sd = rewards.means[item], rewards.sd[item]
        squares = (draws - draws.mean()) ** 2
        if exact:
            sd = math.sqrt(rewards.variances[item])
            # A sample of rare outcomes understates the error of its own variance.
            error = max(squares.std(), sd**2) / math.sqrt(_DRAWS) + (np.ptp(draws) or 1.0) ** 2 / _DRAWS
            fault = f"item {item} has a variance of {squares.mean():.4g}, but its family gives {sd**2:.4g}."
            _demand(abs(squares.mean() - sd**2) <= _STANDARD_ERRORS * error, rewards, fault)
        fault = f"item {item} has a standard deviation of {draws.std():.4g}, above its sd {sd:g}."
        calm = squares.mean() <= sd**2 + _STANDARD_ERRORS * squares.std() / math.sqrt(_DRAWS) + TIE * sd**2
        _demand(
            calm or exact,
            rewards,
            fault,
        )
        centred = abs(draws.mean() - mean) <= _STANDARD_ERRORS * sd / math.sqrt(_DRAWS)
        _demand(
            centred, rewards, f"item {item} averages {draws.mean():.4g}, but its mean is given as {mean:g}."
        )


def _check_policy(policy: Policy, problem: Problem, seed: int) -> None:
    def plays() -> Ints:
        return simulate(problem, {"": policy}, _ROUNDS, runs=2, seed=seed, jobs=1, progress=False).plays[""]

    fault = "one seed gave two results. Take all randomness from rng, and keep what is learnt in the state."
    _demand(np.array_equal(plays(), plays()), policy, fault)


def check(part: ActionSet | Rewards | Policy, problem: Problem | None = None, *, seed: int = 0) -> bool:
    """Test a user's own part on random inputs. Return True, or raise an `InputError` that names the fault.

    An action set must give exact answers for weights of either sign and for forced items, and agree with
    its model if it has one. A reward family must have its stated means, noise level and support. A policy,
    which needs a ``problem``, must play feasible actions and repeat itself under one seed. Passing is
    evidence, not proof.
    """
    rng = np.random.default_rng(seed)
    if isinstance(part, ActionSet):
        _check_set(part, rng)
    elif isinstance(part, Rewards):
        _check_rewards(part, rng, seed)
    elif isinstance(part, Policy) and problem is not None:
        _check_policy(part, problem, seed)
    else:
        raise InputError(
            f"check takes an ActionSet, Rewards, or a Policy with a problem; not {part!r} alone."
        )
    return True
