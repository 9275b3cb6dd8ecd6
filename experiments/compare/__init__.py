"""A policy against baselines and the bound, on a suite of instances, with a report."""
