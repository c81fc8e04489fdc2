"""What is timed, and the files that it needs. Commands run in the work folder, where `data` links
to the corpora and `bench` to this folder.
"""

from dataclasses import dataclass, replace

WORDS = "data/slurp/words.txt"
LATTICES = "data/slurp/test/decode/lat.1.gz"
EARNINGS = "data/real/earnings"


@dataclass(frozen=True)
class Job:
    name: str
    shell: str  # The arguments of rescore.
    python: str  # The same through the API.
    peer_name: str = ""
    peer: str = ""
    needs: str = ""  # Names in FILES; any other is made by inputs.py.
    peer_needs: str = ""
    makes: str = ""  # A system, whose size is reported.
    earlier_too: bool = True  # Whether release 1 can do it.


@dataclass(frozen=True)
class Live:
    name: str
    arguments: str  # Of live.py.
    needs: str


# Shell commands that make a file, after the files that they need.
FILES = {
    "ptb.txt": ("", "gunzip -c data/ptb/train.txt.gz | sed 's/<unk>/UNK_/g' > ptb.txt"),
    "ptb.classes": ("ptb.txt", "rescore classes ptb.txt ptb.classes --num 150"),
    "slurp.txt": ("", "cut -d' ' -f2- data/slurp/train/text > slurp.txt"),
    "slurp-lists": (
        "",
        "mkdir -p slurp-lists; for t in words_text ac_cost lm_cost; do "
        "gunzip -c data/slurp/test/nbest/$t.gz > slurp-lists/$t; done",
    ),
    "old.arpa": ("", "gunzip -c data/slurp/first_pass.arpa.gz > old.arpa"),
    "router": ("", "rescore route train data/slurp/train data/slurp/dev router"),
    "svc": ("", "python bench/peers/linear_svc.py train data/slurp/train svc"),
    "lstm": ("", "rescore train data/slurp/train lstm --type lstm --dev data/slurp/dev"),
    "fitted": ("", "rescore fit data/slurp/train data/slurp/dev fitted"),
    "fitted-earnings": ("", f"rescore fit {EARNINGS}/train {EARNINGS}/dev fitted-earnings"),
    "small.ref": ("", "cp data/slurp/test/text small.ref"),
    "small.hyp": ("slurp.system", "rescore nbest slurp.system data/slurp/test > small.hyp"),
}
for text in "slurp", "tenth":
    FILES |= {
        f"{text}.m": (f"{text}.txt", f"rescore train {text}.txt {text}.m"),
        f"{text}.system": (f"{text}.m", f"rescore system {text}.system --lm {text}.m"),
        f"{text}.arpa": (f"{text}.txt", f"lmplz -o 4 -S 500M < {text}.txt > {text}.arpa"),
        f"{text}.kenlm": (f"{text}.arpa", f"build_binary {text}.arpa {text}.kenlm"),
    }
for lists in "slurp-lists", "lists-5M", "swapped-5M":
    FILES[f"{lists}.txt"] = lists, f"cut -s -d' ' -f2- {lists}/words_text > {lists}.txt"
for lm in "old", "slurp":
    FILES[f"{lm}.carpa"] = f"{lm}.arpa", f"bench/peers/const_arpa.sh {lm}.arpa {WORDS} {lm}.carpa"


def scoring(size: str, lists: str, text: str) -> list[Job]:
    return [
        Job(
            f"nbest, {size}",
            f"nbest {text}.system {lists}",
            f"rescore_nbest('{text}.system', '{lists}')",
            "Python loop over KenLM",
            f"python bench/peers/kenlm_nbest.py {text}.kenlm {lists}",
            f"{lists} {text}.system",
            f"{text}.kenlm",
        ),
        Job(
            f"score, {size}",
            f"score {text}.m {lists}/words_text",
            f"score('{text}.m', '{lists}/words_text')",
            "KenLM's query",
            f"query -v sentence {text}.kenlm < {lists}.txt",
            f"{lists} {text}.m",
            f"{lists}.txt {text}.kenlm",
        ),
    ]


def lattice(name: str, model: str, lattices: str = LATTICES, peer: bool = True) -> Job:
    return Job(
        f"lattice, {name}",
        f"lattice {model} {lattices} out --words {WORDS} --old-lm old.arpa",
        f"rescore_lattices('{model}', '{lattices}', 'out', '{WORDS}', 'old.arpa')",
        "two lattice-lmrescore-const-arpa" * peer,
        f"gunzip -c {lattices} | lattice-lmrescore-const-arpa --lm-scale=-1 ark:- old.carpa ark:- "
        "| lattice-lmrescore-const-arpa ark:- slurp.carpa ark:out" * peer,
        f"{model} old.arpa" + f" {lattices}" * (not peer),
        "old.carpa slurp.carpa",
    )


def training(name: str, text: str, order: int, kind: str = "model-m", classes: str = "") -> Job:
    out = "out.arpa" if kind == "kn" else "out"
    arguments = f"'{text}', '{kind}', {order}, classes={classes or None!r}"
    return Job(
        name,
        f"train {text} {out} --type {kind} --order {order}"
        + f" --classes {classes}" * bool(classes),
        f"save_model(train_model({arguments}), '{out}')",
        "lmplz",
        f"lmplz -o {order} -S {'2G' if text == 'novels.txt' else '200M'} -T . < {text} > out.arpa",
        f"{text} {classes}",
    )


def clustering(name: str, text: str, num: int, peer: bool = True) -> Job:
    return Job(
        name,
        f"classes {text} out --num {num}",
        f"write_classes(make_classes('{text}', {num}), 'out')",
        "brown-clustering" * peer,
        f"python bench/peers/brown.py {text} {num}" * peer,
        text,
    )


def wer(size: str, ref: str, hyp: str, needs: str) -> Job:
    return Job(
        f"wer, {size}",
        f"wer {ref} {hyp}",
        f"word_error_rate('{ref}', '{hyp}')",
        "compute-wer",
        f"compute-wer --text ark:{ref} ark:{hyp}",
        needs,
    )


def routing(size: str, text: str) -> Job:
    return Job(
        f"route predict, {size}",
        f"route predict router {text} --ids",
        f"predict_domains('router', '{text}', ids=True)",
        "LinearSVC",
        f"python bench/peers/linear_svc.py predict svc {text}",
        f"router {text}",
        "svc",
    )


def fitting(name: str, train: str, dev: str, system: str, needs: str = "") -> Job:
    python = f"fit('{train}', '{dev}').save('out-system')"
    return Job(f"fit, {name}", f"fit {train} {dev} {system}", python, needs=needs, makes=system)


def written(size: str, lists: str) -> list[Job]:
    """Cased and punctuated lists of five recognisers, under a system that edits."""
    system, phrases = "fitted-earnings", f"{EARNINGS}/phrases.txt"
    call = f"rescore_nbest('{system}', '{lists}'"
    commands = {
        "no edits": (f"nbest {system} {lists} --no-edits", f"{call}, edits=False)"),
        "edits": (f"nbest {system} {lists}", f"{call})"),
        "phrases": (f"nbest {system} {lists} --phrases {phrases}", f"{call}, phrases='{phrases}')"),
        "stream": (f"nbest {system} - --format jsonl --to jsonl < {lists}", ""),
        "correct": (f"correct {lists} --phrases {phrases}", f"correct('{lists}', '{phrases}')"),
    }
    return [
        Job(f"written, {size}, {name}", *pair, needs=f"{system} {lists}", earlier_too=False)
        for name, pair in commands.items()
    ]


def reading(recording: str) -> Job:
    shell, python = f"convert {recording} out.jsonl", f"convert_lists('{recording}', 'out.jsonl')"
    return Job(f"convert, {recording}", shell, python, needs=recording, earlier_too=False)


PLAIN_LSTM = (
    "python bench/peers/plain_lstm.py --jobs $(nproc) score --ours lstm slurp-lists/words_text"
)
FILES["lattices-x9"] = (
    "",
    f"for i in $(seq 9); do gunzip -c {LATTICES} | lattice-copy ark:- ark,t:- | "
    'sed "s/^slurp/$i-slurp/" | lattice-copy ark:- ark:-; done > lattices-x9',
)

# With their millions of words.
SCALING = [
    (training("train, 1.4M words", "tenth.txt", 4), 1.42),
    (replace(training("train, 14M words", "novels.txt", 4), python=""), 14.2),
]
LIVE = [
    Live(
        "a call, 5 to 10 hypotheses, fit's system", "fitted slurp-lists 5 10", "fitted slurp-lists"
    ),
    Live(
        "a call, 5 hypotheses, with edits",
        f"fitted-earnings {EARNINGS}/test 5 5",
        "fitted-earnings",
    ),
    Live(
        "a call, 300 hypotheses, one Model M",
        "slurp.system slurp-lists 300 300 slurp.kenlm",
        "slurp.system slurp-lists slurp.kenlm",
    ),
]
JOBS = [
    *scoring("5M hypotheses", "lists-5M", "tenth"),
    scoring("5M of SLURP's, words swapped", "swapped-5M", "slurp")[1],
    scoring("0.5M hypotheses", "lists-500K", "tenth")[0],
    *scoring("SLURP test (0.6M)", "slurp-lists", "slurp"),
    lattice("ARPA for ARPA", "slurp.arpa"),
    lattice("Model M for ARPA", "slurp.m"),
    lattice("9 times as many", "slurp.arpa", "lattices-x9", peer=False),
    Job(
        "extract, 300-best",
        f"extract {LATTICES} out-lists --words {WORDS}",
        f"extract_nbest('{LATTICES}', 'out-lists', '{WORDS}')",
        "lattice-to-nbest, nbest-to-linear",
        f"gunzip -c {LATTICES} | lattice-to-nbest --acoustic-scale=0.1 --n=300 ark:- ark:- "
        "| nbest-to-linear ark:- ark:/dev/null ark,t:out ark,t:out.lm ark,t:out.ac",
    ),
    clustering("classes, PTB, 150", "ptb.txt", 150),
    clustering("classes, PTB, 500", "ptb.txt", 500),
    clustering("classes, 1.4M words", "tenth.txt", 150, peer=False),
    clustering("classes, 14M words", "novels.txt", 150, peer=False),
    training("train, PTB, order 3", "ptb.txt", 3, classes="ptb.classes"),
    training("train, PTB, order 4", "ptb.txt", 4, classes="ptb.classes"),
    *(job for job, _ in SCALING),
    training("train --type kn, 1.4M words", "tenth.txt", 4, "kn"),
    training("train --type kn, 14M words", "novels.txt", 4, "kn"),
    wer("3M pairs", "pairs/ref", "pairs/hyp", "pairs"),
    wer("SLURP test (3K)", "small.ref", "small.hyp", "small.ref small.hyp"),
    routing("300K utterances", "utterances"),
    routing("SLURP test (3K)", "small.ref"),
    Job(
        "score with an LSTM, SLURP test",
        "score lstm slurp-lists/words_text",
        "score('lstm', 'slurp-lists/words_text')",
        "the same network, plainly batched",
        PLAIN_LSTM,
        "lstm slurp-lists",
    ),
    *written("10 lists", "10.jsonl"),
    *written("19,000 lists", "19000.jsonl"),
    *written("an hour as one", "hour.jsonl"),
    *(
        reading(f"{x}.{kind}")
        for x in ("minute", "ten-hours")
        for kind in ("whisper", "aws", "ctm")
    ),
    Job(
        "subtitles, ten hours",
        f"correct ten-hours.whisper --phrases {EARNINGS}/phrases.txt --to srt",
        "",
        needs="ten-hours.whisper",
        earlier_too=False,
    ),
    fitting("SLURP", "data/slurp/train", "data/slurp/dev", "fitted"),
    fitting("earnings", f"{EARNINGS}/train", f"{EARNINGS}/dev", "fitted-earnings"),
    replace(
        fitting("14M words", "novels.txt", "data/real/librispeech-espnet/dev", "big", "novels.txt"),
        python="",
        earlier_too=False,
    ),
    Job(
        "nbest with fit's system, earnings test",
        f"nbest fitted-earnings {EARNINGS}/test",
        f"rescore_nbest('fitted-earnings', '{EARNINGS}/test')",
        needs="fitted-earnings",
    ),
    Job(
        "nbest with fit's system, SLURP test",
        "nbest fitted slurp-lists",
        "rescore_nbest('fitted', 'slurp-lists')",
        "that plainly batched LSTM",
        PLAIN_LSTM,
        "fitted slurp-lists",
        "lstm",
    ),
]
