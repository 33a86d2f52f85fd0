"""Redis and the embedded server. Only `orgmem.memory` comes here, and no rule lives here."""
