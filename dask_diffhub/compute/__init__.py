"""Tasks, stores, resume and progress. Knows no statistics."""
