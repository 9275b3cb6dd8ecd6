"""Learners that fit a linear model by least squares: on linear arms, and where only sums are seen."""
