"""The manual's configs load, its commands run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from monitor.cli import build_app
from monitor.config import Config, Model, Outcomes, Predictions, load_config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def test_configs_load(tmp_path):
    configs = [text for page in PAGES for text in blocks(page, "yaml") if re.search("^models:", text, re.MULTILINE)]
    configs += [path.read_text() for path in (ROOT / "config").glob("*.yml")]
    assert len(configs) > 3
    for text in configs:
        (tmp_path / "c.yml").write_text(text)
        assert load_config(tmp_path / "c.yml", needs_environment=False).models


def test_every_key_is_in_the_config_page():
    page = (ROOT / "docs/config.md").read_text()
    keys = {key for section in (Config, Model, Predictions, Outcomes) for key in section.model_fields} - {"frame"}
    assert [key for key in keys if f"`{key}`" not in page] == []


def test_the_walkthrough_runs(tmp_path):
    for folder in ("monitor", "config"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for line in "".join(blocks(ROOT / "docs/getting-started.md", "sh")).splitlines():
        done = subprocess.run(line, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode in (0, 3, 4), f"{line}\n{done.stderr}"
    assert (tmp_path / "audit/report.html").exists()


def test_the_python_examples_run(capsys):
    examples = "".join(blocks(ROOT / "docs/python.md", "python"))
    exec(examples, {})
    [promised] = re.findall(r"print\(.*\)  # (.*)", examples)
    assert promised in capsys.readouterr().out


@each_page
def test_commands_and_their_flags_exist(page):
    commands = typer.main.get_command(build_app()).commands
    for name, rest in re.findall(r"(?:^|`)recallwatch ([a-z]+)([^`\n>|#]*)", "\n".join(_code(page)), re.MULTILINE):
        known = {flag for parameter in commands[name].params for flag in parameter.opts}
        assert set(re.findall(r"--[a-z-]+", rest)) <= known | {"--help"}, f"recallwatch {name}{rest}"


def _code(page):
    return blocks(page, "sh") + re.findall(r"`recallwatch [^`\n]+`", page.read_text())


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
