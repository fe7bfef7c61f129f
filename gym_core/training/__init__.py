"""The session, and the run that `train` builds on it. `step.py` shows a whole step."""
