"""orgmem's words and their rules, as models and pure functions. Nothing here does I/O."""
