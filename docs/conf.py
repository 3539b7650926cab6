"""Sphinx's settings. docs/development.md says how to build the site."""

from dask_diffhub import __version__

project = "dask-diffhub"
release = __version__
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
html_theme = "furo"
html_show_copyright = False

# The pages link to each other's headings as they would on GitHub.
myst_heading_anchors = 3
# The signatures stay short, since the docstrings give the types.
autodoc_typehints = "none"
numpydoc_show_class_members = False
