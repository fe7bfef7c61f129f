"""Measure a model without training it: `eval` and `probe`."""
