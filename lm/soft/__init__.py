"""Soft classes: a word may be in several, and a member may be several words.

A token is a word in one of its classes. An ordinary model is trained on the `tokens` of labelled
text, `phrases` keeps the words of a member together, and `model` scores plain words over the
`trellis` of tokens that spell them.
"""

from lm.soft.model import SoftModel
from lm.soft.tokens import Labelled
from lm.soft.train import train_soft, train_soft_class_lm

__all__ = ["Labelled", "SoftModel", "train_soft", "train_soft_class_lm"]
