"""The log-probabilities that a network's own packed passes give."""


def log_probs(network, pairs, temperature=1.0):
    """For each prompt and response, those of the response's tokens."""
    found = {}
    for batch in network.passes(pairs, len(pairs)):
        lengths = [len(pairs[member][1]) for member in batch.members]
        parts = network.scores(batch, temperature)[0].split(lengths)
        found.update(zip(batch.members, parts, strict=True))
    return [found[place] for place in range(len(pairs))]
