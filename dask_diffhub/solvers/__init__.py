"""Numerical solvers: arrays in, arrays out, with no Dask, Zarr or xarray."""
