"""`crawler run --find`."""

import pytest

from tests.support.crawls import run_cli
from tests.support.server import links, text


@pytest.mark.slow
@pytest.mark.parametrize(("options", "paths"), [([], {"/a", "/b", "/c.txt"}), (["--case-sensitive"], {"/a"})])
def test_find_prints_matching_pages(serve, tmp_path, capfd, options, paths):
    pages = {"/a": "<b>Red</b>\n fox", "/b": "red FOX", "/c.txt": text("a red fox"), "/d": "<script>'Red fox'</script>"}
    site = serve({"/": links(*pages), **pages})
    settings = ["--set", "render=http", "--set", "politeness.delay=0"]
    result = run_cli("run", site.url, "--out", tmp_path, *settings, "--find", "Red fox", *options)
    # Matches go to the process's own stdout, because the live progress line replaces `sys.stdout`.
    printed = result.stdout + capfd.readouterr().out
    assert {line.split("\t")[0].removeprefix(site.origin) for line in printed.splitlines()} == paths
