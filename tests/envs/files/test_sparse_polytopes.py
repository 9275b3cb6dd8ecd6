import polyarm as pa
import pytest
from scipy import sparse


def instance(**keys):
    rewards = {"family": "bernoulli", "means": [0.5, 0.5]}
    return {"kind": "semi-bandit", "actions": {"kind": "polytope", "b": [1], **keys}, "rewards": rewards}


def test_a_sparse_polytope_is_saved_sparse(tmp_path):
    A = sparse.diags_array([1.0, 2.5], offsets=[0, 1], shape=(199, 200))
    pa.save(pa.SemiBandit(pa.Polytope(A, [3] * 199), pa.Bernoulli([0.5] * 200)), path := tmp_path / "a.toml")
    assert path.stat().st_size < 199 * 200
    assert (pa.load(path).actions.A != A).nnz == 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"entries": [[0, 0, 1]]}, "either"),
        ({"A": [[1, 1]], "d": 2}, "either"),
        ({"entries": [[0, 0]], "d": 2}, "row, column, value"),
        ({"entries": [[1, 0, 1]], "d": 2}, "rows holds 1"),
        ({"entries": [[0, 0.5, 1]], "d": 2}, "columns holds 0.5"),
        ({"entries": [[0, 0, 1], [0, 0, 2]], "d": 2}, "twice"),
    ],
)
def test_bad_entries(keys, message):
    with pytest.raises(pa.InputError, match=message):
        pa.load(instance(**keys))
