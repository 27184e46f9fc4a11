"""Testing other people's code for returns and advantages, and naming what is wrong with it."""

from rlreturns.diagnosis.report import Counterexample, Verdict
from rlreturns.diagnosis.verification import verify

__all__ = ["Counterexample", "Verdict", "verify"]
