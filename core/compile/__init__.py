"""All that touches Numba's internals, and nothing else. Other code uses `core.jit`, and `link` from here."""
