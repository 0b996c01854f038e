"""report.html: one file, with no scripts and nothing to fetch, that tells a teacher how a run went."""

from ratle.report.page import report

__all__ = ["report"]
