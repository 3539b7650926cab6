"""From a study to the values that an estimator fits: transforms, adjustments and checks."""
