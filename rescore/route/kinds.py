"""Importing this lets files name every kind of the family "route". It imports nothing heavy."""

import lm.load  # noqa: F401
from rescore.route import boosting, column, encoder, linear, ratios, recurrent, router  # noqa: F401
