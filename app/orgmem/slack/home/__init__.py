"""App Home, the memory's front page, and the modals that open from it."""
