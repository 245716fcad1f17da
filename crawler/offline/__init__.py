"""The offline copy: pages that open from disk, run no script and ask the network for nothing."""
