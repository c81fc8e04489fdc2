"""A word LSTM for small corpora. It needs torch.

It is trained and scored on prefix trees: `network` runs over one, `features` builds each word's
embedding from its classes and spelling, `train` fits the weights, and `model` scores with them,
through `softmax`.
"""

from lm.lstm.model import Lstm
from lm.lstm.train import train_lstm

__all__ = ["Lstm", "train_lstm"]
