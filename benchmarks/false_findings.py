"""How often the findings report chance, and how often they find what was planted.

python -m benchmarks.false_findings terms|tables [COURSES]
"""

import sys
from dataclasses import replace

import numpy as np

from tests.simulations import SCENARIOS, judged, rate, terms

SIZES = (60, 200, 2000)
EFFECT = 15


def realistic_terms(courses):
    false = " | ".join(f"false at {size:,}" for size in SIZES)
    print(f"| no activity has an effect | {false} | {EFFECT} points found | leavers found |")
    print("|---|" + "--:|" * (len(SIZES) + 2))
    for name, term in terms(200, harder=True).items():

        def shares(term):
            return np.mean([judged(term, seed) for seed in range(courses)], axis=0)

        by_size = {size: shares(replace(term, students=size)) for size in SIZES}
        cells = [f"{by_size[size][0]:.1%}" for size in SIZES]
        cells.append(f"{shares(replace(term, effect=EFFECT))[1]:.1%}")
        cells.append(f"{by_size[200][2]:.1%}" if term.leavers else "")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def plain_tables(courses):
    print("| simulated courses | counted | share |\n|---|---|--:|")
    for name, scenario in SCENARIOS.items():
        counted = "found" if scenario.is_planted else "false finding"
        print(f"| {name} | {counted} | {rate(scenario, courses):.1%} |", flush=True)


def main(which="terms", courses=100):
    {"terms": realistic_terms, "tables": plain_tables}[which](int(courses))


if __name__ == "__main__":
    main(*sys.argv[1:])
