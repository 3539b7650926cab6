"""The estimators of Zhou, Tan and Lu, as published."""
