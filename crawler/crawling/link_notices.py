"""The lines of the summary that say which links were left out for the site's sake, and how to follow them."""

from crawler.archive.reader import ArchiveReader
from crawler.config import Config
from crawler.frontier.scope import Scope
from crawler.urls import reasons

_REFUSALS = {
    reasons.TOKEN: "with an anti-forgery token",
    reasons.DESTRUCTIVE: "like logout or delete",
    reasons.EDITOR: "to editors",
    reasons.ADMIN_AREA: "to admin areas",
}


def link_notices(config: Config, archive: ArchiveReader) -> list[str]:
    links, notices = archive.link_reader, []
    if config.only_reads:
        counts = archive.reasons("skipped")
        counts[reasons.DESTRUCTIVE] += len(links.unvisited_targets(reasons.DESTRUCTIVE, archive.config))
        refusals = []
        for reason, text in _REFUSALS.items():
            if count := sum(number for kind, number in counts.items() if kind.startswith(reason)):
                refusals.append(f"{count:,} {text}")
        if refusals:
            notices.append(
                f"Links refused because they could change the site: {', '.join(refusals)}. "
                "To crawl an editor or an admin area, name it in a seed or in scope.include."
            )
    if config.politeness.obeys_nofollow and (targets := links.unvisited_targets(reasons.NOFOLLOW, archive.config)):
        scope = Scope(config, archive.seed_hosts())
        if count := sum(scope.rejection_reason(target) is None for target in targets):
            notices.append(
                f"nofollow left out {count:,} linked URL{'s' if count > 1 else ''}. "
                "To follow such links, set politeness.nofollow: false."
            )
    return notices
