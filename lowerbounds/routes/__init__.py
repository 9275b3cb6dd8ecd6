"""Bounds on routes in a large graph with cycles, whose costs are known to be at least 0. Start at `program`.

Such costs make a walk no better than the route inside it, so nothing here asks for a longest path.

- The data: `network`.
- Separation: `rivals`, by shortest paths and `labels`.
- Pricing is relaxed to `flows` with connectivity `cuts`, and proved by `potentials`. `sampling` turns a flow
  back into routes.
- `master` solves the program on known rivals, for flows or for routes, and `generation` adds to all lists.
- `samples` is the program of T*.
"""

from . import program as program
from . import samples as samples
