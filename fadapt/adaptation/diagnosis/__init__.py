"""Naming a robot's fault from its observations and actions alone."""

from fadapt.adaptation.diagnosis.logs import load_log, save_log
from fadapt.adaptation.diagnosis.ranking import UnexplainedLog, diagnose
from fadapt.adaptation.diagnosis.recording import record
from fadapt.adaptation.diagnosis.results import Diagnosis, Finding, Hypothesis

__all__ = [
    "Diagnosis",
    "Finding",
    "Hypothesis",
    "UnexplainedLog",
    "diagnose",
    "load_log",
    "record",
    "save_log",
]
