"""Model M (Chen, 2009): a class-based exponential n-gram model.

    p(w | history) = p(class of w | history) * p(w | history, class of w)

Each factor has one weight for each context and outcome that were seen together in training.
`templates` says what the contexts are, `factor` scores, and `train` poses each `problem`,
whose `objective` is minimised by `owlqn`. `lean` trains smaller models, in far less time.
"""

from lm.model_m.model import ModelM
from lm.model_m.problem import Regulariser
from lm.model_m.templates import Templates
from lm.model_m.train import train_model_m

__all__ = ["ModelM", "Regulariser", "Templates", "train_model_m"]
