"""Estimators. Each turns the groups into estimates and per-sample scores, tile by tile."""
