"""The nearest point of a set of means, in a family's divergence: convex regions, and a search over them."""
