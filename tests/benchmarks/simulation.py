"""The tables of docs/methods.md, from the product's own rules: python -m tests.benchmarks.simulation [--scale 0.1]"""

import argparse
import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from tests.benchmarks import simulation_clusters as clusters
from tests.benchmarks import simulation_counts as counts
from tests.benchmarks import simulation_real as real
from tests.benchmarks import simulation_scores as scores

TABLES = {
    "floors": counts.floors_table,
    "flights": counts.flights_table,
    "clusters": clusters.clusters_table,
    "independent": clusters.independent_table,
    "second": clusters.second_incident_table,
    "states": clusters.states_table,
    "flights-drift": real.drift_table,
    "late": counts.late_labels_table,
    "recall-drift": counts.recall_drift_table,
    "pr-auc": scores.pr_auc_table,
    "coverage": scores.coverage_table,
    "calibration": scores.calibration_table,
    "ceiling": scores.ceiling_table,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)}; by default all")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of runs")
    arguments = parser.parse_args()
    for name in arguments.tables or TABLES:
        header, *rows = TABLES[name](lambda runs: max(round(runs * arguments.scale), 1))
        print(f"\n{name}\n")
        for row in (header, ["---"] * len(header), *rows):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
