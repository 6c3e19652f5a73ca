"""The Zarr store, one reader a format, joining by ID, and transforms."""
