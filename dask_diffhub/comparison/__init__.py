"""A whole comparison as the command line makes it: its analyses, its verdict and its folder."""
