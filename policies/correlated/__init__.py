"""Learners for semi-bandits that use the covariance of the items, or that widen their draws."""
