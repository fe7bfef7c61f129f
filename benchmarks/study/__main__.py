"""Curricula against tuned rivals, on real models.

    python benchmarks/study [STUDY]... [--jobs 2]

It prints the tables that docs/results.md draws on, and writes the plots. Run again, it resumes.
"""

import argparse
from pathlib import Path

from experiments import STUDIES


def main() -> None:
    parser = argparse.ArgumentParser(description="Curricula against tuned rivals.")
    parser.add_argument("studies", nargs="*", default=STUDIES, help=f"of {', '.join(STUDIES)}")
    parser.add_argument("--out", type=Path, default=Path("runs/study"))
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time")
    arguments = parser.parse_args()
    if unknown := set(arguments.studies) - set(STUDIES):
        parser.error(f"{', '.join(sorted(unknown))}: choose from {', '.join(STUDIES)}")
    for name in arguments.studies:
        parts = STUDIES[name](arguments.out.absolute(), arguments.jobs)
        print(f"## {name}", *parts, sep="\n\n", end="\n\n", flush=True)


if __name__ == "__main__":
    main()
