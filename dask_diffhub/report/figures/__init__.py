"""The report's pictures as Matplotlib figures."""
