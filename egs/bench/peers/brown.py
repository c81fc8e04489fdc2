"""PyPI's brown-clustering.

usage: brown.py TEXT CLASSES
"""

import sys
from pathlib import Path

from brown_clustering import BigramCorpus, BrownClustering

if __name__ == "__main__":
    sentences = [line.split() for line in Path(sys.argv[1]).read_text().splitlines()]
    clusters = BrownClustering(BigramCorpus(sentences, alpha=1e-6), int(sys.argv[2])).train()
    sys.stdout.writelines(f"{word}\t{i}\n" for i, words in enumerate(clusters) for word in words)
