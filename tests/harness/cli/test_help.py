"""Help, completion and the manual agree with the commands."""

import re
import shlex
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from typer.main import get_command
from typer.testing import CliRunner

from harness.cli import COMMANDS, make_app

ROOT = Path(__file__).parents[3]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
APP = make_app()
GROUP = get_command(APP)


def parse(example):
    """Raises unless it is a command with options that it has."""
    _, name, *arguments = shlex.split(example, comments=True)
    GROUP.commands[name].make_context(name, arguments)


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_fits_80_columns_and_its_examples_parse(command):
    text = CliRunner().invoke(APP, [*command.split(), "--help"], terminal_width=78).output
    assert max(map(len, text.splitlines())) <= 80
    assert not re.search(r"[a-z]\.\.\.$", text, re.MULTILINE), "a summary is cut short"
    examples = re.findall(r"^ +(bench .*?)(?:  .*)?$", text.split("Examples:")[1], re.MULTILINE)
    assert examples
    for example in examples:
        parse(example)


def test_the_manuals_commands_parse():
    blocks = [
        token.content
        for page in PAGES
        for token in MarkdownIt().parse(page.read_text())
        if token.type == "fence"
    ]
    examples = re.findall(r"^bench \w.*", "".join(blocks), re.MULTILINE)
    assert examples
    for example in examples:
        parse(example)


def test_the_manuals_links_lead_somewhere():
    links = [
        (page, *link.partition("#")[::2])
        for page in PAGES
        for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text())
    ]
    assert links
    for page, file, anchor in links:
        target = page.parent / (file or page.name)
        assert target.exists(), f"{page.name} links to {file}"
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
            assert anchor in anchors, f"{page.name} links to {file}#{anchor}"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("dia", "diagnose"),
        ("run --prec", "--precision --precise"),
        ("run --precision highp,", "highp,fp32 highp,mediump highp,lowp highp,f16 highp,int8"),
        ("doctor --device pixel1", "pixel10 pixel10a"),
        ("compare highp med", "mediump"),
        ("run res", "resnet18"),
        ("run mo", ""),  # so that the shell offers model.onnx
        ("run --input mo", ""),
    ],
)
def test_completion(typed, offered, tmp_path, monkeypatch):
    (tmp_path / "model.onnx").touch()
    monkeypatch.chdir(tmp_path)
    words = {"COMP_WORDS": f"bench {typed}", "COMP_CWORD": str(len(typed.split()))}
    env = {"_BENCH_COMPLETE": "complete_bash", **words}
    outcome = CliRunner().invoke(APP, env=env, prog_name="bench")
    assert (outcome.exit_code, outcome.output.split()) == (0, offered.split())


def test_a_mistyped_option_still_gives_json(bench):
    outcome = bench("run", "--precison", "fp32", "--json", expect=2)
    assert "--precison" in outcome.json["error"]
    assert "--precision" in outcome.stderr


def test_a_narrow_terminal_keeps_names_whole_and_a_pipe_keeps_every_column(bench):
    narrow = {"COLUMNS": 50, "NO_COLOR": 1}
    shown = bench("profiles", env=narrow | {"FORCE_COLOR": 1, "TERM": "xterm"}).stdout
    lines = re.sub(r"\x1b\[[01]m", "", shown).splitlines()
    assert max(map(len, lines)) <= 50
    assert "galaxy-s24-exynos" in shown
    assert "robust" not in lines[0]
    assert "robust" in bench("profiles", env=narrow).stdout.splitlines()[0]
