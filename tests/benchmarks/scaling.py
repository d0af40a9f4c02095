"""What each kind of model costs, and watching inputs: `python -m tests.benchmarks.scaling [kinds inputs]`."""

import shutil
import sys

from tests.benchmarks.timing import RECALLWATCH, elsewhere, median, run


def timed(*arguments, repeats=3):
    first = run(RECALLWATCH, *arguments)
    return first if first.seconds > 15 else median([run(RECALLWATCH, *arguments) for _ in range(repeats)])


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
    for part in (kinds, inputs):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
