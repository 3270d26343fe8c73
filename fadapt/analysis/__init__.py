"""Metrics, statistics and figures from run folders."""

from fadapt.analysis.plots.style import STYLE
from fadapt.analysis.study import Study, fill_references

__all__ = ["STYLE", "Study", "fill_references"]
