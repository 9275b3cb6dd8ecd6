"""Logs of past observations, and the problems that are fitted to them."""
