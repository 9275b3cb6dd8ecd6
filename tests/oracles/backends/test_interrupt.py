"""Ctrl-C reaches every solver."""

import os
import subprocess
import sys

import numpy as np
import pytest
from polyarm.core.clock import time_left, time_limit
from polyarm.oracles.backends import SOLVERS, ModelBuilder, open_model

PRESS = "import os, signal, sys, time; input(); time.sleep(0.3); os.kill(int(sys.argv[1]), signal.SIGINT)"


@pytest.mark.skipif(os.name != "posix", reason="it sends a POSIX signal")
@pytest.mark.parametrize(
    "solver", [name for name in SOLVERS if name not in ("cvxpy:clarabel", "ortools:glop")]
)
def test_ctrl_c_ends_an_endless_solve_and_the_model_stays_usable(solver):
    rng, builder = np.random.default_rng(0), ModelBuilder()
    matrix = rng.integers(0, 100, (6, 50))
    builder.add_columns(50, upper=1, integer=True)
    builder.add_rows(matrix, matrix.sum(axis=1) // 2, matrix.sum(axis=1) // 2)
    model = builder.build()
    session = open_model(model, solver)

    def solve_unconstrained():
        session.set_row_bounds(-np.inf, np.inf)
        return session.maximize(np.ones(50)).value

    assert solve_unconstrained() == 50
    session.set_row_bounds(model.row_lower, model.row_upper)
    command = [sys.executable, "-c", PRESS, str(os.getpid())]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as presser, time_limit(600):
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            presser.stdin.write(b"\n")
            session.maximize(np.ones(50))
        assert time_left() > 0
    assert solve_unconstrained() == 50
