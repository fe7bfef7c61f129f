"""Seeds that are the same in every process and on every machine."""

import json
from hashlib import blake2b


def derive(*parts: str | int) -> int:
    """Hash `parts` to a seed. It has 53 bits, so that every JSON reader keeps it exact."""
    digest = blake2b(json.dumps(parts).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "big") >> 11


def of_sample(seed: int, number: int) -> int:
    """The seed of a request's reply number 0, 1, 2 and so on, where each is asked for alone."""
    return derive(seed, number) if number else seed
