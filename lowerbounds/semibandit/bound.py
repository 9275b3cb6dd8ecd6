"""The entry of the Graves-Lai bound."""

import numpy as np

from ...envs.semibandit import SemiBandit
from ..dispatch import register
from ..result import LowerBound
from ..tracker import Tracker
from .certificate import GravesLaiCertificate
from .ends import Ends
from .gaps import Gaps, Means
from .matroid import ClosedForm, closed_form
from .methods import IMPROVERS, METHODS, chosen_method


@register(SemiBandit, methods=METHODS)
def graves_lai(problem: SemiBandit, tracker: Tracker, *, method: str, solver: str) -> LowerBound:
    """Return the constant C such that every consistent policy has regret at least (C + o(1)) ln T.

    Source: Graves and Lai (1997), in the form of Cuvelier, Combes and Gourdin (ALT 2021).
    """
    closed = method == "auto" and problem.actions.is_matroid
    method = chosen_method(method, solver)
    form, ends = None, None
    with tracker:
        means = Means.of(problem)
        if closed:
            form = ClosedForm(means)
        else:
            ends = Ends(Gaps(means), tracker)
            if len(ends.gaps):
                IMPROVERS[method](ends, solver)
    if form is not None:
        return closed_form(problem, form, tracker)
    if ends is not None:
        return ends.result(problem, method)
    nothing = np.zeros(0)
    return tracker.result(
        problem, GravesLaiCertificate([], None, [], nothing, nothing, nothing), method=method
    )
