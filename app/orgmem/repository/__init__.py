"""Memory at work in a repository: checks its files, and keeps an instruction file current."""
