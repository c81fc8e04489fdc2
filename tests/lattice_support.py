"""Small lattices in plain Python, as an oracle that shares no code with the product."""

import random
import subprocess

WORDS = ["<eps>", "<unk>", *"abcdefg", "café", "#0", "<s>", "</s>"]
WORDS_TXT = "".join(f"{word} {i}\n" for i, word in enumerate(WORDS))


def random_archive(seed, count=8, size=7):
    """Text lattices with epsilons, repeated words, dead ends, and states in no order."""
    rng = random.Random(seed)

    def weight():
        ids = "_".join(str(rng.randint(1, 99)) for _ in range(rng.randint(0, 2)))
        return f"{rng.uniform(-1, 4):.4f},{rng.uniform(-5, 30):.4f},{ids}"

    text = ""
    for utterance in range(count):
        n = rng.randint(1, size)
        names = rng.sample(range(n + 1), n + 1)  # The last is a dead end.
        text += f"spk-utt{utterance} \n"
        for state in range(n):
            targets = [rng.randint(state + 1, n) for _ in range(rng.randint(0, 3))]
            for target in targets + [state + 1] * (state + 1 < n):
                word = rng.choice([0, 2, 2, 3, 3, 4, 5, 6, 9])
                text += f"{names[state]}\t{names[target]}\t{word}\t{weight()}\n"
            if state == n - 1 or rng.random() < 0.2:
                text += f"{names[state]}\t{weight()}\n"
        text += "\n"
    return text


def every_path(text):
    """For each lattice, every path as (words, graph cost, acoustic cost, transition ids)."""

    def walk(arcs, state):
        for target, word, weight in arcs.get(state, ()):
            graph, acoustic, ids = weight.split(",")
            ids, words = tuple(filter(None, ids.split("_"))), (WORDS[word],) * (word > 0)
            for w, g, a, i in walk(arcs, target) if target else [((), 0, 0, ())]:
                yield words + w, float(graph) + g, float(acoustic) + a, ids + i

    paths = {}
    for entry in filter(None, text.split("\n\n")):
        key, *lines = (line.split() for line in entry.splitlines())
        arcs = {}
        for line in lines:
            state, *arc, weight = line if "," in line[-1] else [*line, "0,0,"]
            arcs.setdefault(state, []).append(
                (arc[0], int(arc[1]), weight) if arc else (None, 0, weight)
            )
        paths[key[0]] = list(walk(arcs, lines[0][0])) if lines else []
    return paths


def best_costs(paths, lmwt=10, penalty=0):
    """The cost of each word sequence's best path."""
    costs = {}
    for words, graph, acoustic, _ in paths:
        cost = graph + acoustic / lmwt + penalty * len(words)
        costs[" ".join(words)] = min(cost, costs.get(" ".join(words), cost))
    return costs


def shell(command, folder, stdin=None):
    args = ["bash", "-eo", "pipefail", "-c", command]
    done = subprocess.run(args, cwd=folder, input=stdin, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def mutations(data, seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        at, change = rng.randrange(len(data)), rng.random()
        piece = rng.choice(
            [b"\0", b"\xff", b"\x7f", b"\x01", b"-", b",", b" ", b"\n", b"9e9", b"_"]
        )
        if change < 0.15:
            yield data[:at]
        else:
            yield data[:at] + piece * (change < 0.9) + data[at + len(piece) * (change > 0.3) :]
