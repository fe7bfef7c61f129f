"""Processes that can be killed, for code whose time and memory are not known to be bounded.

This contains accidents. It is not a security sandbox: a worker has all of the user's rights.
"""
