from orgmem.slack.uploads.offers import take_files

__all__ = ["take_files"]
