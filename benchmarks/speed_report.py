"""The tables and the chart of the speed benchmark."""

from html import escape
from statistics import geometric_mean

from benchmarks.apps import APPS
from benchmarks.measure import PROGRAMS

OURS = "ours, browser"
OURS_HTTP = "ours, http"
BASELINE = "Crawl4AI"
PLAIN_SCRAPY = "Scrapy, no browser"
Figures = dict[str, float]
# Site → runner → figures.
Results = dict[str, dict[str, Figures]]
_NUMBERS = "{runs} | {pages:.0f} | {seconds:.1f} | {rate:.1f} | {ratio:.2f}× | {cpu:.0f} | {memory:.0f} | {disk:.1f}"


def _ratio(runners: dict[str, Figures], runner: str, baseline: str = BASELINE) -> float:
    return runners[runner]["rate"] / runners[baseline]["rate"]


def _table(results: Results, last_column: str) -> list[str]:
    columns = "Site | Crawler | Runs | Pages | Seconds | Pages/s | Ratio | CPU ms/page | Peak MB | Disk MB"
    lines = [f"| {columns} | {last_column} |", "|---" * 11 + "|"]
    for site, runners in results.items():
        for runner, figures in runners.items():
            numbers = _NUMBERS.format(**figures, ratio=_ratio(runners, runner))
            right = "{right:.0f} of {of:.0f}".format(**figures) if "right" in figures else ""
            lines.append(f"| {site} | {runner} | {numbers} | {right} |")
    return [*lines, ""]


def _cpu_table(results: Results) -> list[str]:
    lines = [f"| CPU seconds | Crawler | {' | '.join(PROGRAMS)} |", "|---" * (2 + len(PROGRAMS)) + "|"]
    for site, runners in results.items():
        for runner, figures in runners.items():
            lines.append(f"| {site} | {runner} | {' | '.join(f'{figures[program]:.1f}' for program in PROGRAMS)} |")
    return [*lines, ""]


def report(results: Results) -> str:
    apps = {site: runners for site, runners in results.items() if site in APPS}
    others = {site: runners for site, runners in results.items() if site not in APPS}
    lines = []
    if apps:
        mean = geometric_mean(_ratio(runners, OURS) for runners in apps.values())
        lines += [
            *_table(apps, "Late content"),
            f"The geometric mean of our ratios is {mean:.2f}.",
            "",
            *_cpu_table(apps),
        ]
    if others:
        lines += _table(others, "Right records")
    if "manual" in results:
        ratio = _ratio(results["manual"], OURS_HTTP, PLAIN_SCRAPY)
        lines.append(f"On manual, `render: http` is {ratio:.2f} times as fast as Scrapy with no browser.")
    return "\n".join(lines)


def chart(results: Results) -> str:
    """Each site has its own scale."""
    shapes, y = [], 0
    for site, runners in results.items():
        y += 30
        scale = 400 / max(figures["rate"] for figures in runners.values())
        shapes.append(f'<text x="10" y="{y}" font-weight="bold">{escape(site)}: pages a second</text>')
        for runner, figures in runners.items():
            y += 22
            width = figures["rate"] * scale
            colour = "#2563eb" if "ours" in runner else "#9aa3b2"
            shapes.append(f'<text x="150" y="{y}" text-anchor="end">{escape(runner)}</text>')
            shapes.append(f'<rect x="160" y="{y - 13}" width="{width:.0f}" height="16" fill="{colour}"/>')
            shapes.append(f'<text x="{166 + width:.0f}" y="{y}">{figures["rate"]:.1f}</text>')
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="620" height="{y + 20}" style="font:13px sans-serif">'
    return "\n".join([opening, '<rect width="100%" height="100%" fill="#fff"/>', *shapes, "</svg>\n"])
