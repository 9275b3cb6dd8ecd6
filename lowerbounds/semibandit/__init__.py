"""The Graves-Lai program of a linear semi-bandit, with its fast methods. Start at `program`.

- The data: `gaps` says which items need exploring, and what an action loses.
- The two searches: `separation` (with `cycles`) finds violated rivals, and `pricing` underpriced actions.
- The closed form: `matroid`.
- The faster methods propose plays from a `cone`, and `bounds` repairs them into proved ends.
    - `generation` adds rivals and actions around a master: `newton` (with `saddle`), or `socp`.
    - `descent` serves `glpg` and `bundle`, which minimise a `penalty` with the help of a `projection`.
- `caratheodory` thins the allocation.
"""

from . import bound as bound
