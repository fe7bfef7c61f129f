import os
import shutil

import pytest

needs_a_sandbox = pytest.mark.skipif(
    not (shutil.which("bwrap") or os.environ.get("CI_RUN")), reason="bwrap is not on PATH"
)
