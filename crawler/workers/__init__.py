"""Worker processes, for work that would otherwise keep the main process's one core busy."""
