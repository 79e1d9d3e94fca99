"""footfall from Python: the report of any trace or recording, and its accesses as NumPy arrays."""

from footfall._analysis import accesses, report
from footfall._native import FootfallError, FootfallWarning

__all__ = ["FootfallError", "FootfallWarning", "accesses", "report"]
