"""The checks behind `make test-gpu`. Each returns its figures in words, or raises."""
