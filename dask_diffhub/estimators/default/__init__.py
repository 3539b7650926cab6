"""The default estimator of changes in a precision matrix."""
