"""SCALER's environments: contest problems, with generators of inputs and accepted solutions."""
