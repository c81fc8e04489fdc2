"""scikit-learn's LinearSVC on word and character TF-IDF.

usage: linear_svc.py train DATA MODEL | predict MODEL TEXT
"""

import sys
from pathlib import Path

import joblib
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC


def table(path: Path) -> dict[str, str]:
    return {key: rest for key, _, rest in (x.partition(" ") for x in path.read_text().splitlines())}


if __name__ == "__main__":
    verb, first, second = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    if verb == "train":
        text, domains = table(first / "text"), table(first / "utt2domain")
        words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
        letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
        model = make_pipeline(make_union(words, letters), LinearSVC())
        joblib.dump(model.fit(list(text.values()), [domains[key] for key in text]), second)
    else:
        text = table(second)
        guesses = joblib.load(first).predict(list(text.values()))
        sys.stdout.writelines(f"{key} {x}\n" for key, x in zip(text, guesses, strict=True))
