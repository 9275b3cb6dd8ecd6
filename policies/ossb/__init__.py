"""OSSB, on every problem that has a lower-bound program.

`policy` has the parameters, and `state` the algorithm. A round tests the program's constraints at the
`estimates`. By default `separation` does that through the program itself. The other modules are compiled
tests for one structure each, which are far quicker.
"""

from . import cascade, graphs, linear, replication, semibandit, structured

__all__ = ["cascade", "graphs", "linear", "replication", "semibandit", "structured"]
