"""Statistics of a pair that follow from sums over a group, so that any relabelling can have its own."""
