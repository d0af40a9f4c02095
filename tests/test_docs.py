"""The manual's configs load, its commands run, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from monitor import limits
from monitor.config import load_config
from monitor.config.values import Section
from tests.generated import config_keys
from tests.generated.commands import all_commands
from tests.servers import Webhook, require
from tests.servers.network import free_port

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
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


def _subclasses(kind):
    return [found for child in kind.__subclasses__() for found in (child, *_subclasses(child))]


def test_every_key_has_a_description_and_a_place_in_the_config_page():
    for section in _subclasses(Section):
        assert [key for key, field in section.model_fields.items() if not field.description] == [], section
        assert any(issubclass(part.section, section) for part in config_keys.PARTS), section


def test_every_limit_is_in_the_config_page():
    used = re.findall(r"limits\.([A-Z_]+)", Path(config_keys.__file__).read_text())
    assert set(used) == set(filter(str.isupper, vars(limits)))


def test_every_command_and_option_has_help():
    for name, command in all_commands().items():
        assert command.help, name
        assert [parameter.name for parameter in command.params if not parameter.help] == [], name


def write_fraud_log(folder):
    """The data of getting-started.md: 90 days up to today, in the last 20 of which recall has fallen."""
    rng, count, today = np.random.default_rng(0), 36_000, pd.Timestamp.now("UTC").floor("D")
    time = today - pd.to_timedelta(np.sort(rng.integers(1, 90 * 86_400, count))[::-1], "s")
    region, is_fraud = rng.choice(["eu", "us"], count), rng.random(count) < 0.05
    lift = np.where((time > today - pd.Timedelta(days=20)) & (region == "eu"), 1.5, 4.2)
    score = 1 / (1 + np.exp(3.5 - lift * is_fraud - rng.normal(size=count)))
    resolved = time + pd.to_timedelta(rng.integers(3_600, 5 * 86_400, count), "s")
    ids, iso = [f"tx-{number}" for number in range(count)], "%Y-%m-%dT%H:%M:%SZ"

    requests = pd.DataFrame({"id": ids, "region": region}).to_dict("records")
    outputs = [{"score": one} for one in score.round(3)]
    log = pd.DataFrame({"request": requests, "time": time.strftime(iso), "output": outputs})
    (folder / "logs").mkdir()
    for day, rows in log.groupby(time.date):
        rows.to_json(folder / f"logs/{day}.jsonl", orient="records", lines=True)
    verdicts = np.where(is_fraud, "fraud", "legit")
    outcomes = pd.DataFrame({"txn_id": ids, "verdict": verdicts, "resolved_at": resolved.strftime(iso)})
    outcomes[resolved < today].to_csv(folder / "outcomes.csv", index=False)


class Walkthrough(ExitStack):
    """Follows getting-started.md, on free ports. Leaving it stops what the page started in the background."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.text = (ROOT / "docs/getting-started.md").read_text()
        for port in (21937, 9090, 9093):
            self.text = self.text.replace(f"127.0.0.1:{port}", f"127.0.0.1:{free_port()}")
        write_fraud_log(folder)

    def follow(self, *steps):
        """Saves the files and runs the commands of these steps, and returns what they printed."""
        printed = []
        for step in steps:
            [section] = re.findall(rf"^## {step}\. .*?(?=^## |\Z)", self.text, re.DOTALL | re.MULTILINE)
            for language, block in re.findall(r"^```(sh|yaml)\n(.*?)^```", section, re.DOTALL | re.MULTILINE):
                if language == "yaml":
                    (self.folder / block.splitlines()[0].removeprefix("# ")).write_text(block)
                else:
                    printed += map(self.run, block.replace("\\\n", "").splitlines())
        return "".join(printed)

    def run(self, line):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        options = {"shell": True, "cwd": self.folder, "env": os.environ | {"PATH": path}}
        if line.endswith("&"):
            process = self.enter_context(subprocess.Popen(f"exec {line.removesuffix('&')}", **options))
            self.callback(process.terminate)
            return ""
        done = subprocess.run(line, capture_output=True, text=True, timeout=120, **options)
        assert done.returncode == 0, f"{line}\n{done.stderr}"
        return done.stderr + done.stdout


def test_the_walkthrough_finds_the_fall(tmp_path):
    with Walkthrough(tmp_path) as walkthrough:
        printed = walkthrough.follow(2, 3, 6)
    assert "the id in request.id, the time in time and the score in output.score" in printed
    assert "recall floor of class fraud (still open)" in printed
    assert "request.region = eu" in printed


@pytest.mark.servers
def test_the_walkthrough_ends_in_a_page(tmp_path):
    programs = {"alertmanager": "prometheus-alertmanager", "prometheus": "prometheus", "amtool": "amtool"}
    with Webhook() as pager, Walkthrough(tmp_path) as walkthrough:
        text = walkthrough.text.replace("http://127.0.0.1:5001/", pager.url)
        for name, program in programs.items():
            text = text.replace(f"\n{name} --", f"\n{shlex.quote(str(require(program)))} --")
        [address] = re.findall(r"Open <http://(.*?)> to see the status page", text)
        [query] = re.findall(r"^.*amtool --.*", text, re.MULTILINE)
        text = text.replace("run recallwatch.yml", f"run recallwatch.yml --listen {address}")
        walkthrough.text = text.replace(query, "true")  # it is asked once the page has come

        walkthrough.follow(2, 4, 5)
        page = pager.wait_for("RecallwatchFloorBreached", timeout=120)
        assert page["labels"]["model"] == "fraud"
        assert "recallwatch explain" in page["annotations"]["description"]
        assert "RecallwatchFloorBreached" in walkthrough.run(query)


def test_the_python_examples_run(capsys):
    examples = "".join(blocks(ROOT / "docs/python.md", "python"))
    exec(examples, {})
    [promised] = re.findall(r"print\(.*\)  # (.*)", examples)
    assert promised in capsys.readouterr().out


@each_page
def test_commands_and_their_flags_exist(page):
    commands = all_commands()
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
