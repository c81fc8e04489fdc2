"""From a user's files and options to word classes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from classing.annotation import Annotation
from classing.cluster import Method
from classing.conllu import read_conllu
from classing.files import Classes, load_classes
from classing.lists import Phrases, as_lists
from classing.pos import Tagger, tag
from classing.schemes import Rest, Scheme
from classing.summary import Summary
from lm.corpus import Corpus
from lm.errors import InputError
from lm.files import StrPath
from lm.vocab import Vocabulary
from rescore.data.directory import Text, find_table, read_corpus


@dataclass(frozen=True)
class Classing:
    """The options of `make_classes` and `train_model`, named as on the command line."""

    num: int | None = None
    method: Method = "auto"
    seed: int | None = None
    predefined: Phrases | None = None
    annotated: bool = False  # Take lists from the text's slots or word tags.
    semantic_tags: bool = False  # Class words by their slot or bracketed concept.
    pos: Literal["hard", "soft"] | None = None
    tagger: StrPath | Tagger | None = None
    rest: Rest = "cluster"
    hold_fixed: bool = True
    soft: bool | None = None

    def __post_init__(self) -> None:
        if self.pos not in (None, "hard", "soft"):
            raise InputError(f"--pos must be hard or soft, not {self.pos!r}.")
        if self.pos and self.soft == (self.pos == "hard"):
            raise InputError(f"--pos {self.pos} makes all classes {self.pos}. Give it alone.")
        if self.pos and self.rest != "cluster":
            raise InputError("--pos and --rest both class the words left over. Give one of them.")
        if self.tagger and not self.pos:
            raise InputError("--tagger needs --pos hard or --pos soft.")
        if (self.pos or self.rest != "cluster") and (self.num or self.method != "auto"):
            raise InputError("Nothing is left to cluster. Leave out --num and --method.")

    @property
    def reader(self) -> Callable[[Text, bool | None], Corpus | Annotation]:
        """What opens a text for `scheme`."""
        return read_annotation if self.annotated or self.semantic_tags else read_corpus

    def scheme(self, text: Corpus | Annotation, vocab: Vocabulary | None = None) -> Scheme:
        annotation, corpus = (text, text.text) if isinstance(text, Annotation) else (None, text)
        corpus.require_words()
        tagger = self.tagger
        if not isinstance(tagger, Tagger | None):
            tagger = Tagger.load(tagger)
        scheme = Scheme(
            vocab.restrict(corpus) if vocab else corpus,
            as_lists(self.predefined, classes=True) if self.predefined else None,
            annotation.entities if annotation and self.annotated else None,
            annotation.concepts if annotation and self.semantic_tags else None,
            tag(corpus, tagger) if self.pos else None,
            self.rest,
            self.num,
            self.method,
            self.seed,
            self.hold_fixed,
        )
        if any(layer is not None and not layer for layer in (scheme.entities, scheme.concepts)):
            wanted = "word has a class" if self.annotated else "word is in a slot or in [brackets]"
            raise InputError(f"{corpus.source}: no {wanted}. Annotate some, or drop the option.")
        return scheme

    def is_soft(self, default: bool = False) -> bool:
        if self.pos:
            return self.pos == "soft"
        return default if self.soft is None else self.soft


def read_annotation(text: Text, ids: bool | None = None) -> Annotation:
    """Read a data directory that has `slots`, or a file of tagged words."""
    if isinstance(text, Corpus):
        raise InputError("A Corpus holds no annotation. Give the file or the data directory.")
    if not Path(text).is_dir():
        return Annotation.read(text, ids)
    slots = find_table(text, "slots")
    if not slots:
        raise InputError(f"{text}: has no file named slots, with a BIO tag for each word of text.")
    return Annotation.from_slots(read_corpus(text), slots)


def make_classes(
    text: Text,
    num: int | None = None,
    method: Method = "auto",
    ids: bool | None = None,
    **options: Any,
) -> Classes:
    """A class for each word; for soft classes, the labelled text. `options` are `Classing`'s."""
    classing = Classing(num, method, **options)
    scheme = classing.scheme(classing.reader(text, ids))
    return scheme.soft() if classing.is_soft() else scheme.hard()


def summarise_classes(classes: StrPath | Classes, text: Text, ids: bool | None = None) -> Summary:
    """The members, sizes and mutual information of `classes` in `text`."""
    return Summary.of(load_classes(classes), read_corpus(text, ids))


def train_tagger(
    conllu: StrPath, xpos: bool = False, passes: int = 5, test: StrPath | None = None
) -> tuple[Tagger, float | None]:
    """A tagger for the language of a treebank, and its accuracy on another if given."""
    held_out = read_conllu(test, xpos) if test else None
    tagger = Tagger.train(conllu, xpos, passes)
    return tagger, tagger.accuracy(held_out) if held_out else None
