"""How cost grows: `python -m tests.benchmarks.scaling [start rows shapes kinds inputs]`."""

import shutil
import sys

from tests.benchmarks.timing import RECALLWATCH, elsewhere, median, run


def config_of(name, *arguments):
    from tests.benchmarks import shapes, workloads

    return (workloads.workload(*arguments) if name == "workload" else shapes.made(name)) / "config.yml"


def timed(*arguments, repeats=3):
    first = run(RECALLWATCH, *arguments)
    return first if first.seconds > 15 else median([run(RECALLWATCH, *arguments) for _ in range(repeats)])


def start():
    print(f"--help: {timed('--help', repeats=9).seconds:.2f} s")
    print(f"evaluate, 1,000 rows: {timed('evaluate', elsewhere(config_of, 'workload', 'A', 1000)).seconds:.2f} s")


def rows():
    for job in "AB":
        small, large = (
            timed("evaluate", elsewhere(config_of, "workload", job, count), "--format", "json")
            for count in (10_000_000, 100_000_000)
        )
        print(
            f"{job}: 10M rows {small.seconds:.2f} s, 100M rows {large.seconds:.1f} s "
            f"({large.seconds / small.seconds:.1f}x) in {large.megabytes:,.0f} MB"
        )


def shape_names():
    from tests.benchmarks.shapes import SHAPES

    return {name: make.__doc__ for name, make in SHAPES.items()}


def shapes():
    print("| Input | evaluate | as JSON | run --once | Peak MB |\n|---|---|---|---|---|")
    for name, description in elsewhere(shape_names).items():
        config = elsewhere(config_of, name)
        runs = [timed("evaluate", config, *flags, repeats=1) for flags in ((), ("--format", "json"))]
        shutil.rmtree(config.parent / "state", ignore_errors=True)
        runs.append(run(RECALLWATCH, "run", config, "--once"))
        seconds = " | ".join(f"{one.seconds:.1f}" for one in runs)
        print(f"| {description} | {seconds} | {max(one.megabytes for one in runs):,.0f} |", flush=True)


def kind_names():
    from tests.shapes.logs import SHAPES

    return ["flat", *SHAPES]


def config_of_kind(name, count):
    import yaml

    from tests.benchmarks.workloads import DAYS, FOLDER
    from tests.shapes.logs import Maker

    folder = FOLDER / "kinds" / f"{name}-{count}"
    if not (folder / "config.yml").exists():
        folder.mkdir(parents=True, exist_ok=True)
        model = Maker(DAYS, count // DAYS).make(name).write(folder) | {"segments": []}
        del model["predictions"]["id"]
        (folder / "config.yml").write_text(yaml.safe_dump({"models": {name: model}}, sort_keys=False))
    return folder / "config.yml"


def kinds():
    print("| Kind | 1M rows | 10M rows | run --once, 10M | Peak MB |\n|---|---|---|---|---|")
    for name in elsewhere(kind_names):
        small, large = (elsewhere(config_of_kind, name, count) for count in (1_000_000, 10_000_000))
        runs = [timed("evaluate", config, "--format", "json") for config in (small, large)]
        shutil.rmtree(large.parent / "state", ignore_errors=True)
        runs.append(run(RECALLWATCH, "run", large, "--once"))
        seconds = " | ".join(f"{one.seconds:.2f}" for one in runs)
        print(f"| {name} | {seconds} | {max(one.megabytes for one in runs):,.0f} |", flush=True)


def folder_with_inputs(job):
    from tests.benchmarks.workloads import workload_with_inputs

    return workload_with_inputs(job, 10_000_000)


def inputs():
    print("| Job, 10M rows | Without inputs | With 20 | Ratio | Peak MB |\n|---|---|---|---|---|")
    for job in "AD":
        folder = elsewhere(folder_with_inputs, job)
        plain, watched = (timed("evaluate", folder / name, "--format", "json") for name in ("config.yml", "inputs.yml"))
        ratio = watched.seconds / plain.seconds
        print(
            f"| {job} | {plain.seconds:.2f} | {watched.seconds:.2f} | {ratio:.2f} | {watched.megabytes:,.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    for part in (start, rows, shapes, kinds, inputs):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
