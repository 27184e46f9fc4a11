"""n-step windows, at a cost that does not depend on n.

Unmasked steps are grouped in blocks of n, counted from the end. A window is then the tail of one block and the head of
the next. A forward sweep sums each head and sends it n steps back, and a backward sweep joins it to the tail there.
Nothing is ever subtracted, so a large reward or a NaN touches only the windows that hold it.

With a mask, a first sweep gives each unmasked step a slot: its time index if all the masked steps came first.
"""

from typing import NamedTuple

from rlreturns.recurrences.boundaries import settle
from rlreturns.recurrences.sweep import Form, Pass, Program, Sweep, Value, both, either


class _Link(NamedTuple):
    """A step as a window sees it. A masked one earns 0 and keeps 1."""

    earned: Value  # At an end, this includes the bootstrap.
    kept: Value  # The factor on all that comes later.
    ended: Value
    live: Value
    slot: Value  # None without a mask.


def _bootstraps(form: Form) -> bool:
    return "values" in form.given


def _settled(s: Sweep) -> _Link:
    step = settle(s, onto_live=True)
    earned = step.reward + step.gamma * step.after if _bootstraps(s.form) else step.reward
    kept = step.gamma if _bootstraps(s.form) else s.where(step.terminated, 0.0, step.gamma)
    live = step.live
    return _Link(s.where(live, earned, 0.0), s.where(live, kept, 1.0), both(live, step.ended), live, None)


def _number(s: Sweep) -> None:
    link = _settled(s)
    remaining = s.scan(s.where(link.live, 1, 0), 1, s.position == s.length - 1).here
    s.write("slot", s.where(link.live, s.length - remaining, -1))
    s.write("earned", link.earned)
    s.write("kept", link.kept)
    s.write("ended", link.ended)


def _link(s: Sweep) -> _Link:
    if "mask" not in s.form.given:
        return _settled(s)
    slot = s.read("slot", "integer")
    return _Link(s.read("earned"), s.read("kept"), s.read("ended", "raw"), slot >= 0, slot)


def _left_in_block(s: Sweep, link: _Link) -> Value:
    return (s.length - 1 - (s.position if link.slot is None else link.slot)) % s.read("n", "integer")


def _mailbox(form: Form, output: str) -> str:
    """Name the array that holds a head until its tail arrives: the output itself, unless slots differ from steps."""
    return f"head_{output}" if "mask" in form.given else output


def _heads(s: Sweep) -> None:
    link = _link(s)
    first = s.position == 0
    opens = either(first, both(link.live, _left_in_block(s, link) == s.read("n", "integer") - 1))
    stopped = ~opens & (s.scan(s.where(link.ended, 1, 0), None, opens | link.ended).previous != 0)
    kept = link.kept if _bootstraps(s.form) else s.where(stopped, 1.0, link.kept)
    weight = s.where(opens, 1.0, s.scan(s.where(opens, kept, 0.0), kept, opens).previous)
    total = s.where(opens, 0.0, s.scan(s.where(stopped, 0.0, weight * link.earned), 1.0, opens).previous)
    if _bootstraps(s.form):
        heads = {"targets": s.where(stopped, total, total + weight * s.read("values"))}
    else:
        last = s.scan(s.position, None, first | both(link.live, ~stopped)).previous
        heads = {"totals": total, "discounts": weight, "last": last}
    for output, head in heads.items():
        s.send(_mailbox(s.form, output), head, slot=link.slot, when=link.live)


def _tails(s: Sweep) -> None:
    link = _link(s)
    closes = either(s.position == s.length - 1, link.ended, both(link.live, _left_in_block(s, link) == 0))
    total = s.scan(link.earned, link.kept, closes).here
    weight = s.scan(s.where(closes, link.kept, 0.0), link.kept, closes).here
    stop = s.scan(s.where(link.ended, s.position, -1), None, closes).here
    goes_on = stop < 0

    def head(output: str, kind: str = "real") -> Value:
        return s.read(_mailbox(s.form, output), kind, when=link.live, slot=link.slot)

    sums = "targets" if _bootstraps(s.form) else "totals"
    s.write(sums, s.where(link.live, s.where(goes_on, total + weight * head(sums), total), 0.0))
    if not _bootstraps(s.form):
        s.write("discounts", s.where(link.live, s.where(goes_on, weight * head("discounts"), weight), 0.0))
        s.write("last", s.where(link.live, s.where(goes_on, head("last", "integer"), stop), 0))


def window_program(form: Form) -> Program:
    """Return the passes of `n_step_returns` or `n_step_transitions`."""
    outputs = {"targets": "real"} if _bootstraps(form) else {"totals": "real", "discounts": "real", "last": "index"}
    passes = (Pass(_heads, forward=True), Pass(_tails))
    if "mask" not in form.given:
        return Program(passes, outputs, {})
    scratch = {"slot": "integer", "earned": "real", "kept": "real", "ended": "flag"}
    scratch.update({_mailbox(form, name): kind for name, kind in outputs.items()})
    return Program((Pass(_number), *passes), outputs, scratch)
