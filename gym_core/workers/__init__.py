"""Processes that can be killed, for code whose time and memory are not known to be bounded.

An ordinary worker contains accidents, and has all of the user's rights. One with a `Confinement`
runs in the sandbox, and nothing that it sends is unpickled.
"""
