"""Problems in the interfaces of optional libraries."""

from typing import Any

from ..core.errors import InputError
from ..envs.problem import Problem


def to_gymnasium(problem: Problem, horizon: int) -> Any:
    """Return a Gymnasium environment whose episodes are the runs of `simulate`, truncated at the horizon.

    An action is an arm's number, or an array of items. An observation has ``seen`` and ``outcomes``, one
    entry an item. On bandits and semi-bandits the reward is the action's outcome, negated for costs.
    Elsewhere feedback need not show it, so the reward is minus the round's regret. ``info`` holds that
    ``regret``, and the next round's ``context`` if the problem has one. In a `Sleeping` problem that marks
    the items that are down, and ``action_mask`` marks the others. If all are down, the action is ignored.
    """
    try:
        from .gym import BanditEnvironment
    except ModuleNotFoundError:
        raise InputError("This needs Gymnasium. Install the package 'gymnasium'.") from None
    return BanditEnvironment(problem, horizon)
