"""Local models, run on Dask workers."""
