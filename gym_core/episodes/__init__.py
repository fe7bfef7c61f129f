"""Play games turn by turn.

An `Episode` is an immutable state. It reaches its `Simulator` through a handle, in this process or
in a worker, by the calls in `driving`. `adapters` makes simulators of `Dynamics` and `Replayed`.
"""
