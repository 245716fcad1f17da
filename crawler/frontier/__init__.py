"""Which URL next, and why not: scope, robots, seeds, pacing and order."""
