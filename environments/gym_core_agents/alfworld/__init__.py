"""ALFWorld (arXiv 2010.03768): its engine and domain, with rooms that we furnish."""

import os
import tempfile

# Importing `alfworld` makes this folder, by default under the user's home. Nothing goes into it.
os.environ.setdefault("ALFWORLD_DATA", tempfile.gettempdir())
