"""The traditional class model (Brown et al.): p(class | earlier classes) * p(word | class)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from lm.automaton import Arcs
from lm.backoff import BackoffModel
from lm.corpus import Corpus
from lm.kneser_ney import train_kneser_ney
from lm.model import LanguageModel
from lm.model_m.symbols import class_ids
from lm.store import require, within
from lm.vocab import BOS, EOS, SPECIAL, UNK, Vocabulary


@dataclass(frozen=True)
class ClassLM(LanguageModel, kind="class-lm"):
    vocab: Vocabulary
    ngrams: BackoffModel  # Its words are the classes.
    classes: np.ndarray  # Of each word.
    member_costs: np.ndarray

    @property
    def memory(self) -> int:
        return self.ngrams.memory

    def arc_costs(self, arcs: Arcs) -> np.ndarray:
        class_arcs = Arcs(arcs.parents, self.classes[arcs.words])
        return self.ngrams.arc_costs(class_arcs) + self.member_costs[arcs.words]

    def describe(self) -> dict[str, object]:
        facts = {"type": "class n-gram", "order": self.ngrams.order, "words": len(self.vocab)}
        return facts | {"classes": len(self.ngrams.vocab) - UNK}

    def validate(self) -> None:
        require(isinstance(self.ngrams, BackoffModel) and self.classes.dtype == np.int32)
        require(self.classes.shape == self.member_costs.shape == (len(self.vocab),))
        require(within(self.classes, 0, len(self.ngrams.vocab)) and self.member_costs.min() >= 0)


def train_class_lm(
    corpus: Corpus, classes: Mapping[str, str], order: int = 4, vocab: Vocabulary | None = None
) -> ClassLM:
    """Kneser-Ney over the classes, and Witten-Bell within each, so unseen members are possible.

    The vocabulary is `vocab`, or else every word of the corpus and of the classes.
    """
    corpus.require_words()
    vocab = vocab or Vocabulary.from_corpus(corpus, classes)
    sentences = vocab.encode(corpus)
    counts = np.bincount(sentences.values, minlength=len(vocab))
    ids = class_ids(vocab, counts, classes)
    ids = (UNK + (ids - ids[UNK]) % ids[EOS]).astype(np.int32)  # <unk>'s class is the first.
    ids[[BOS, EOS]] = BOS, EOS
    names = Vocabulary.exactly([str(number) for number in range(len(SPECIAL), ids.max() + 1)])
    class_text = replace(corpus, words=names.words, sentences=sentences.map(ids))
    # Classes are too few for the unigram discounts to be estimated, which is no fault of the text.
    ngrams = train_kneser_ney(class_text, order, names, quiet=True)
    sizes, totals = np.bincount(ids)[ids], np.bincount(ids, counts)[ids]
    kinds = np.bincount(ids, counts > 0).clip(min=1)[ids]
    return ClassLM(vocab, ngrams, ids, np.log((totals + kinds) / (counts + kinds / sizes)))
