"""The HTML report: one page that loads nothing from elsewhere."""

from tvcheck.reports import wording
from tvcheck.reports.page import standings
from tvcheck.reports.page.heat_maps import heat_map
from tvcheck.reports.page.reach import commonest_reasons, reach_of
from tvcheck.reports.page.table import NEW, changes_of, pack_results
from tvcheck.reports.report import Report
from tvcore.errors import printable


def render(report: Report) -> str:
    # Most runs write no page, and need not wait for this import.
    from jinja2 import Environment, PackageLoader, StrictUndefined

    pages = Environment(
        loader=PackageLoader("tvcheck.reports", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    pages.filters["number"] = "{:,}".format
    changes = changes_of(report)
    page = pages.get_template("page.html.j2").render(
        report=report,
        config=report.config,
        run=report.run,
        wording=wording,
        tally=standings.tally(report.run),
        reach=reach_of(report),
        commonest_reasons=commonest_reasons,
        changes=changes,
        NEW=NEW,
        new_failures=[
            sum(changes.get((entry.id, mode)) == NEW for entry, mode, _ in group.results)
            for group in report.groups
        ],
        pictures=[heat_map(group) for group in report.groups],
        table=pack_results(report, changes),
    )
    return printable(page)
