"""Every estimator's arithmetic, written once. A back end owns only how it is swept along time."""

from rlreturns.recurrences import steps
from rlreturns.recurrences.sweep import Form, Pass, Program
from rlreturns.recurrences.windows import window_program

_TARGETS = {"targets": "real"}
_BOTH = {"advantages": "real", "targets": "real"}
_ONE_PASS = {
    "discounted_returns": (Pass(steps.discounted_returns), _TARGETS),
    "td_errors": (Pass(steps.td_errors), {"advantages": "real"}),
    "lambda_returns": (Pass(steps.lambda_returns), _TARGETS),
    "gae": (Pass(steps.gae), _BOTH),
    "vtrace": (Pass(steps.vtrace), _BOTH),
    "retrace": (Pass(steps.retrace), _TARGETS),
    "off_policy_returns": (Pass(steps.off_policy_returns), _TARGETS),
    "eligibility_traces": (Pass(steps.eligibility_traces, forward=True), _TARGETS),
    "autoreset_mask": (Pass(steps.autoreset_mask, forward=True), {"kept": "flag"}),
}


def program(form: Form) -> Program:
    """Return the passes that compute a call of this form."""
    if "n" in form.given:
        return window_program(form)
    only, outputs = _ONE_PASS[form.estimator]
    return Program((only,), outputs, {})
