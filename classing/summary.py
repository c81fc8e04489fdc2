"""A look at a classing: its members, sizes and mutual information."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from classing.bigrams import Bigrams
from classing.spans import Spans
from lm.corpus import Corpus, Labels
from lm.ragged import Ragged
from lm.soft import Labelled
from lm.vocab import Vocabulary

UNCLASSED = "(none)"


@dataclass(frozen=True)
class Summary:
    """The classes, the commonest first."""

    members: dict[str, Counter[str]]  # With their counts in the text.
    bits: dict[str, float]  # What each tells of the next class.
    mutual_information: float  # Their sum, with that of the sentence boundary.

    @classmethod
    def of(cls, classes: Mapping[str, str] | Labelled, text: Corpus) -> Self:
        """Soft classes are counted in the text that they label."""
        if isinstance(classes, Labelled):
            text, spans, listed = classes.text, Spans.of_labelled(classes), list(classes.members)
        else:
            vocab = Vocabulary.of(classes)
            by_id = dict(zip(vocab.ids(list(classes)).tolist(), classes.values(), strict=True))
            labels = Labels.of(by_id.get(word, UNCLASSED) for word in range(len(vocab)))
            text = vocab.restrict(text)
            spans = Spans.of_words(labels.take(text.sentences.values))
            listed = [(name, word) for word, name in classes.items()]
        counts = Counter(dict.fromkeys(listed, 0))
        counts.update(spans.phrases(text))
        members: dict[str, Counter[str]] = defaultdict(Counter)
        for (name, phrase), count in counts.items():
            members[name][phrase] = count
        ranked = dict(sorted(members.items(), key=lambda item: -item[1].total()))
        return cls(ranked, *_information(spans, text))

    def table(self, shown: int = 8) -> str:
        """A line for each class, with its commonest members."""
        width = max(map(len, ["class", *self.members]))
        lines = [f"{'class':{width}}   size  unseen     count    bits  members"]
        for name, members in self.members.items():
            unseen = sum(not count for count in members.values())
            figures = (
                f"{len(members):6} {unseen:7} {members.total():9} {self.bits.get(name, 0):7.4f}"
            )
            listed = ", ".join(phrase for phrase, _ in members.most_common(shown))
            lines.append(f"{name:{width}} {figures}  {listed}" + ", ..." * (len(members) > shown))
        return "\n".join([*lines, str(self)])

    def __str__(self) -> str:
        return f"{len(self.members)} classes, mutual information {self.mutual_information:.4f} bits"


def _information(spans: Spans, text: Corpus) -> tuple[dict[str, float], float]:
    names = spans.classes.names
    sentences = Ragged(spans.classes.ids, np.searchsorted(spans.starts, text.sentences.offsets))
    bigrams = Bigrams.of(Corpus(list(map(str, range(len(names)))), sentences, source=text.source))
    counts, half = bigrams.counts, len(bigrams.weights) // 2
    left, right = bigrams.neighbours.rows[:half], bigrams.neighbours.values[:half]
    joint = bigrams.weights[:half] / counts.sum()
    shares = counts / counts.sum()
    bits = np.bincount(left, joint * np.log2(joint / shares[left] / shares[right]))
    by_name = {names[int(name)]: x for name, x in zip(bigrams.words, bits.tolist(), strict=False)}
    return by_name, float(bits.sum())
