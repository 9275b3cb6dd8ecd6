"""How many samples it takes to find the best action."""

from . import program as program
