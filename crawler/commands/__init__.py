"""Commands that do a whole job on a site or an archive. `cli` only parses their options and prints their results."""
