"""`rlreturns compare`."""

from rlreturns.cli.evaluate import command

compare = command("compare", "Say which policy is better, and at which gammas the order flips.")
