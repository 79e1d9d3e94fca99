"""Finds the commands that a profiler's Python driver builds, for `footfall meta flags`. It never runs the driver.

footfall imports this package as `_drivers`, without its parent, so its modules use only relative imports and the
standard library. worker.py is the entry point.
"""
