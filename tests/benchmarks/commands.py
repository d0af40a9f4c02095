"""Times every command and the Python API: `python -m tests.benchmarks.commands --inputs D late --commands backtest`.

The API is timed inside its process, without the imports. It and the analyses take an input's first model.
"""

import argparse
import shutil
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import yaml

from tests.benchmarks.timing import RECALLWATCH, Failed, elsewhere, median, run

# {config}, {sources}, {model}, {watched} and {out} are filled in for each input. Those that use the state come last.
_OF_ONE_CLASS = "{config} --model {model} --class {watched}"
COMMANDS = {
    "evaluate": "evaluate {config}",
    "evaluate-json": "evaluate {config} --format json",
    "help": "--help",
    "init": "init {sources}",
    "check": "check {config}",
    "backtest": "backtest {config}",
    "explain": f"explain {_OF_ONE_CLASS}",
    "threshold": f"threshold {_OF_ONE_CLASS}",
    "calibrate": f"calibrate {_OF_ONE_CLASS}",
    "compare": f"compare {_OF_ONE_CLASS}",
    "sample": f"sample {_OF_ONE_CLASS} --rows 500 --as-of 2026-04-01",  # while labels are still due
    "leakage": f"leakage {_OF_ONE_CLASS}",
    "audit": "audit {config} --out {out}",
    "rules": "rules {config}",
    "dashboard": "dashboard {config}",
    "api": "files {config}",
    "api-frames": "frames {config}",
    "run-first": "run {config} --once",
    "run-again": "run {config} --once",
    "history": "history {config}",
    "backfill": "backfill {config}",
}
NEED_THE_STATE = ("run-again", "history", "backfill")
USUAL_INPUTS = ["D", "late", "tiny", "shuffled", "classes", "multi-label", "minutes", "models"]


def known_inputs():
    """Like `folder_of`, it runs elsewhere: a process's peak memory starts at that of its parent."""
    from tests.benchmarks.shapes import SHAPES

    return {name: (shape.title, shape.rows) for name, shape in SHAPES.items()}


def folder_of(name, rows):
    from tests.benchmarks.shapes import SHAPES

    return SHAPES[name].folder_of(rows)


@contextmanager
def private_config(folder):
    """The input's config in a folder of its own, so that it starts without a state and leaves none."""
    with tempfile.TemporaryDirectory() as scratch:
        config = yaml.safe_load((folder / "config.yml").read_text())
        for source in (source for model in config["models"].values() for source in sources_of(model)):
            source["path"] = str(folder.resolve() / source["path"])
        path = Path(scratch, "config.yml")
        path.write_text(yaml.safe_dump(config, sort_keys=False))
        yield path


def sources_of(model):
    return [model[key] for key in ("predictions", "outcomes") if key in model]


def command_line(name, config):
    model, settings = next(iter(yaml.safe_load(config.read_text())["models"].items()))
    fillings = {
        "{config}": [config],
        "{sources}": [source["path"] for source in sources_of(settings)],
        "{model}": [model],
        "{watched}": [next(iter(settings["floors"]))],
        "{out}": [config.parent / "audit"],
    }
    program = [sys.executable, "-m", "tests.benchmarks.api_calls"] if name.startswith("api") else [RECALLWATCH]
    return [*program, *(part for word in COMMANDS[name].split() for part in fillings.get(word, [word]))]


def timed(name, config, options):
    state, runs = config.parent / "state", []
    if name in NEED_THE_STATE and not state.exists():
        run(*command_line("run-first", config), most_seconds=options.most_seconds)
    for _ in range(options.repeats):
        if name == "run-first":
            shutil.rmtree(state, ignore_errors=True)
        one = run(*command_line(name, config), most_seconds=options.most_seconds)
        runs.append(replace(one, seconds=float(one.output)) if name.startswith("api") else one)
    return median(runs)


def time_commands(title, config, options):
    run(*command_line("rules", config))  # compiles the bytecode
    evaluate = None
    for name in COMMANDS:
        if name != "evaluate" and name not in options.commands:
            continue
        try:
            result = timed(name, config, options)
        except Failed as failure:
            print(f"| {title} | {name} | | | {str(failure).strip().splitlines()[-1][:200]} |", flush=True)
            continue
        evaluate = result if name == "evaluate" else evaluate
        ratio = f"{result.seconds / evaluate.seconds:.1f}" if evaluate else ""
        print(f"| {title} | {name} | {result.seconds:.2f} | {result.megabytes:,.0f} | {ratio} |", flush=True)


def main():
    inputs = elsewhere(known_inputs)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", nargs="+", choices=inputs, default=USUAL_INPUTS)
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--rows", type=int, help="the most rows that an input may have")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--most-seconds", type=float, default=600, help="after which a command is stopped")
    options = parser.parse_args()
    print("| Input | Command | Seconds | Peak MB | Against `evaluate` |\n|---|---|---|---|---|")
    for name in options.inputs:
        title, rows = inputs[name]
        rows = min(rows, options.rows or rows)
        with private_config(elsewhere(folder_of, name, rows)) as config:
            time_commands(f"{title}, {rows:,} rows", config, options)


if __name__ == "__main__":
    main()
