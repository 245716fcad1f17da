"""The cause in a reason or a warning, without the details of one page, so that like causes are counted together."""

import re

_ADDRESS_IN_REASON = re.compile(
    r"(?: for| at| to|:)? \w+://\S+"  # a URL
    r"|,? url=\S+"
    r"|(?<=host) \S+:\d+"  # a host with its port
    r"| \('[^']*', \d+(?:, \d+)*\)"  # a socket address
    r"|(?<= valid) for '[^']*'"  # the host that a certificate does not match
)
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
# Selectors and limits may have quotes and numbers too. They come from the config, and so are part of the cause.
_DETAILS_IN_WARNING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (rf"{_QUOTED}(?= is no \w)", "a value"),
        (rf"(?<=does not match ){_QUOTED}", "the text"),
        (r"; the match has [^)]*", ""),
        (r"( raised \w+)[:(].*", r"\1"),
        (r"(?<=stopped at an error): .*", ""),
        (r"( total of [\d,]+) for .*?(?=, but )", r"\1"),
        (r"(?<=: )\d[\d., '’]*(?= (?:can be read|is not a number))", "its number"),
        (r"(?<= go to )\S+(?=, and stayed)", "another address"),
        (r":? (?:\w+://|blob:|data:)\S+?(?=,? |$)", ""),
        (r"(?<=[a-z] )(?<!answered )\d+(?:,\d{3})*(?=,? (?!s\b)[a-z])", "N"),
    )
]


def reason_kind(reason: str) -> str:
    reason = reason.partition("\n")[0].partition(" (redirect to ")[0]
    if reason.startswith("scope."):
        # What follows such a key is one of its patterns, which is part of the cause.
        return reason
    return _ADDRESS_IN_REASON.sub("", reason)


def warning_kind(warning: str) -> str:
    kind = warning.partition("\n")[0]
    for pattern, replacement in _DETAILS_IN_WARNING:
        kind = pattern.sub(replacement, kind)
    return kind
