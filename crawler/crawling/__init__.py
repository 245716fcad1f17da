"""One run of a crawl: seeding, the loop, page processing, progress and the session monitor."""
