"""Check the environments of a SCALER file, write the shipped table, and print the docs' column.

    python benchmarks/scaler_verdicts.py SCALER/SCALER-data/train/SCALER-64.json --work runs/scaler

Results are kept in the --work folder, so the same command resumes.

The method is that of bridge_verdicts.py, and the 64 entries take about 45 minutes of CPU. A verdict
goes by the hash of an entry's code, so it holds in any file.
"""

import argparse
import json
import os
from collections import Counter
from pathlib import Path

from bridge_verdicts import STATUSES, fill, show, status_of

from gym_core_bridges.table import Entry
from gym_core_data.scaler import entries


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="a folder for the results")
    args = parser.parse_args()
    os.environ[entries.VARIABLE] = path = str(args.file.resolve())
    args.work.mkdir(parents=True, exist_ok=True)
    specs, script = entries.specs(path), Path(__file__).resolve().with_name("sound_levels.py")
    results = fill(args.work.resolve() / "check.jsonl", [str(script)], [s.name for s in specs])

    table, counts = {}, Counter[str]()
    for spec in specs:
        found = results[spec.name]
        sound = found["sound_levels"] if found["faults"] else None
        verdict = {"faults": found["faults"], "checked": found["checked"], "sound_levels": sound}
        table[spec.name.removeprefix(entries.PREFIX)] = {"digest": spec.digest, **verdict}
        faults = (f"`{fault}`" for fault in found["faults"])
        counts.update(["bridged", status_of(Entry.model_validate(verdict)), *faults])
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(table[name])}" for name in sorted(table))
    head = f'"format": 1, "version": {json.dumps(entries.shipped()["version"])}'
    entries.TABLE.write_text(f'{{{head}, "environments": {{\n{lines}\n}}}}\n', encoding="utf-8")
    show({"SCALER": counts}, ["bridged", *STATUSES, *sorted(row for row in counts if "`" in row)])


if __name__ == "__main__":
    main()
