"""How many samples it takes to find the best action."""

from . import actions as actions
