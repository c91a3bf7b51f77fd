"""A run in brief: headlines for the terminal, and Markdown for a pull request."""

import re

from reports.analysis import conditions
from reports.analysis.findings import Findings, findings
from reports.render import tables
from reports.store import Run


def headlines(run: Run) -> list[str]:
    """The answer for each model, shape and device."""
    return [f"{found.group.title}: {found.answer()}" for found in findings(run)]


def markdown(run_id: str, all_found: list[Findings]) -> str:
    blocks = [f"## vkbench run {markdown_text(run_id)}"]
    for found in all_found:
        group = found.group
        labels = f" ({'; '.join(found.labels)})" if found.labels else ""
        notes = [*found.problems(), *found.context(), *conditions.events(group)]
        blocks += [
            f"### {markdown_text(group.title + labels)}",
            f"**{markdown_text(found.answer())}** {markdown_text(' '.join(notes))}".rstrip(),
            markdown_table(tables.variants(found)),
            markdown_text(f"{group.first.gpu}, driver {group.first.driver or 'unknown'}."),
        ]
    return "\n\n".join(blocks) + "\n"


def markdown_table(table: tables.TextTable) -> str:
    lines = [
        [markdown_text(heading) for heading in table.headings],
        ["---:" if column in table.numeric else "---" for column in range(len(table.headings))],
        *([markdown_text(cell) for cell in row] for row in table.rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def markdown_text(text: str) -> str:
    """Names come from users' files: they must not become markup, links or table cells."""
    text = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)  # a CI log shows the file in a terminal
    # An underscore inside a word is plain already, and models' names are full of them.
    return re.sub(
        r"[\\`*\[\]<>|&~$#@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split())
    )
