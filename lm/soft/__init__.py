"""Soft classes: a word may be in several, and a member may be several words.

A token is a word in one of its classes. An ordinary Model M is trained on the tokens of labelled
text (`train`), `phrases` keeps the words of a member together, and `model` scores plain words over
every sequence of tokens that spells them.
"""

from lm.soft.model import SoftModel
from lm.soft.train import Labelled, train_soft

__all__ = ["Labelled", "SoftModel", "train_soft"]
