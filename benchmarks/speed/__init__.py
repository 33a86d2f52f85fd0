"""Times orgmem through each door and beside its peers. `__main__` states the method."""
