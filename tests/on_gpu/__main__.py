"""Check the `local` trainer on this machine's GPU, in under 8 minutes and with no network.

    python tests/on_gpu [--cpu] [NAME]...

It prints a table, and exits with 1 unless every check passed.
"""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).absolute().parents[1])  # for the tests' tiny models
    os.environ |= {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}

    from on_gpu import table

    sys.exit(table.main())
