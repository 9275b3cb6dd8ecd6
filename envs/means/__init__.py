"""Sets of means: what learners are told, and so where the alternatives of a lower bound may lie."""
