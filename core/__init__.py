"""Reward families, divergences, seeding, errors and compilation."""
