"""Our own scripts and style sheets, and the Content-Security-Policy source that lets one such script run."""

import base64
import hashlib
from pathlib import Path

STATIC_FOLDER = Path(__file__).parent / "static"


def script_source(script: str) -> str:
    """A policy with this source lets that script run, and no other."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
