"""Certified lower bounds, exact oracles and fast policies for structured bandits."""

import lazy_loader

__version__ = "0.2.0"

# The public names are in __init__.pyi, and each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
