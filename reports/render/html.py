"""Writes a run's report: one self-contained page, and beside it the files made for sharing."""

import base64
import re
from dataclasses import dataclass
from pathlib import Path

from reports.analysis import conditions, layers
from reports.analysis.findings import Findings, findings
from reports.render import summary, tables
from reports.render.charts import canvas, variants
from reports.render.charts.layers import layers as layers_chart
from reports.render.charts.sweep import sweep
from reports.render.charts.task import task_accuracy
from reports.render.charts.timeline import timeline
from reports.render.templating import templates
from reports.store import Run, StoreError


@dataclass(frozen=True)
class Picture:
    title: str
    svg: bytes

    @property
    def source(self) -> str:
        return f"data:image/svg+xml;base64,{base64.b64encode(self.svg).decode()}"


@dataclass(frozen=True)
class Section:
    """One group's part of the page."""

    found: Findings
    profile: layers.LayerTimes | None
    pictures: dict[str, Picture]


def write_report(
    run: Run, folder: Path, *, png: bool = False, known: list[Findings] | None = None
) -> Path:
    """Write report.html, summary.md, trace.json and charts/, and return the page's path.

    Charts are SVG. `png` adds a PNG of each, which takes as long again. `known` are the
    run's findings, if the caller has them.
    """
    all_found = known or findings(run)
    files = {"summary.md": summary.markdown(run.id, all_found).encode()}
    if len(run.layers):
        files["trace.json"] = layers.trace([found.group for found in all_found]).encode()
    sections = []
    with canvas.style():
        for number, found in enumerate(all_found, 1):
            section = Section(found, found.layer_times(), {})
            stem = re.sub(r"[^A-Za-z0-9_]+", "-", f"{number} {found.group.title}")[:80].strip("-")
            for chart in _charts(section, all_found):
                svg = files[f"charts/{stem}-{chart.name}.svg"] = chart.render("svg")
                section.pictures[chart.name] = Picture(chart.title, svg)
                if png:
                    files[f"charts/{stem}-{chart.name}.png"] = chart.render("png")
            sections.append(section)
    files["report.html"] = _page(run, sections).encode()
    try:
        (folder / "charts").mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
    except OSError as error:
        raise StoreError(f"Cannot write the report in {folder}: {error.strerror}.") from error
    return folder / "report.html"


def _charts(section: Section, all_found: list[Findings]) -> list[canvas.Chart]:
    found = section.found
    charts = [
        sweep(found, all_found),
        variants.speedup(found),
        variants.latency(found),
        variants.error(found),
        variants.tradeoff(found),
        variants.distribution(found),
        task_accuracy(found),
        layers_chart(found, section.profile) if section.profile else None,
        timeline(found, sustained=False),
        timeline(found, sustained=True),
    ]
    return [chart for chart in charts if chart]


def _page(run: Run, sections: list[Section]) -> str:
    page = templates().get_template("report.html")
    return page.render(
        run_id=run.id,
        first=sections[0].found.group.first,
        sections=sections,
        tables=tables,
        conditions=conditions,
        discrepancies=layers.discrepancies,
    )
