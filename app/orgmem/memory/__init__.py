"""The one way in and the one way out. Doors open an `Org` and act through a `Session`."""
