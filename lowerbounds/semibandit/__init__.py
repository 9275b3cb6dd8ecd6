"""The Graves-Lai bound of a linear semi-bandit. Start at `bound`.

- The data: `gaps` (which items need exploring), `noise` (how well observations rule out a rival), `batch`.
- The proof: `ends` turns any plays or multipliers into proved ends, by the exact searches of `separation`,
  `cycles` and `pricing`; `caratheodory` thins the allocation, `explain` describes it, and `certificate`
  rechecks it.
- The closed form: `matroid`.
- The `methods`, which propose plays from a `cone`:
    - `program` generates cuts and columns around a master: `newton` (with `saddle`), or `socp` (with `model`
      and `linear`);
    - `descent` serves `glpg` and `bundle`, which minimise a `penalty` with the help of a `projection`.
"""

from . import bound as bound
