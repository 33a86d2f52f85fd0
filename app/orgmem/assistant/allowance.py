from orgmem.assistant.model.allowance import TURNS_PER_MINUTE

__all__ = ["TURNS_PER_MINUTE"]
