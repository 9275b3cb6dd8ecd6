"""A user's compiled oracle, behind a check of each answer. Compiled code trusts the items that it gets."""

from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints, Signs
from ...core.compile.link import Link, link_method
from ...core.errors import InputError
from ...core.jit import compiled, is_compiled
from .operations import ARGMAX_EXAMPLE, IN, NO_ACTION, OUT


@compiled
class CheckedKernel(NamedTuple):
    link: Link
    largest_action: int
    weights: Floats
    fixed: Signs
    """Copies, which the user's code may change."""
    items: Ints
    held: Bools

    def argmax(self, weights: Floats, fixed: Signs, out: Ints) -> int:
        forced = 0
        for item in range(len(self.held)):
            self.weights[item], self.fixed[item], self.held[item] = weights[item], fixed[item], False
            forced += fixed[item] == IN
        length = self.link.call((self.weights, self.fixed, self.items))
        if not NO_ACTION <= length <= self.largest_action:
            raise InputError("Your kernel's argmax must return the number of items in a best action, or -1.")
        for k in range(length):
            item = out[k] = self.items[k]
            if not 0 <= item < len(self.held) or self.held[item]:
                raise InputError("Your kernel's argmax must write distinct item numbers to `out`.")
            self.held[item] = True
            forced += len(self.held) + 1 if fixed[item] == OUT else -fixed[item]
        if forced and length != NO_ACTION:
            raise InputError("Your kernel's argmax ignores `fixed`. Return -1 if no action respects it.")
        return length


def checked_kernel(kernel: Any, n_items: int) -> CheckedKernel:
    """Return a kernel behind its checks."""
    if not (is_compiled(kernel) and hasattr(kernel, "argmax")):
        raise InputError(
            f"kernel() must return a @compiled NamedTuple with the method argmax, not {kernel!r}."
        )
    link, free = link_method(kernel, "argmax", ARGMAX_EXAMPLE), np.zeros(n_items, np.int8)
    room = np.zeros(n_items), free.copy(), np.zeros(n_items, np.int64), np.zeros(n_items, np.bool_)
    result = CheckedKernel(link, n_items, *room)
    largest = result.argmax(np.ones(n_items), free, np.zeros(n_items, np.int64))
    return result._replace(largest_action=max(largest, 0))
