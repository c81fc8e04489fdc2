"""HTK's Standard Lattice Format, as HTK, PocketSphinx and SRILM write it."""

import math
import re
from pathlib import Path

import numpy as np

from lm.corpus import MARKERS
from lm.errors import InputError
from lm.files import StrPath, open_input, read_text
from lm.ragged import Ragged
from rescore.data.lattice import FINAL, LMWT, Lattices, group, make_arcs
from rescore.data.symbols import Symbols

_NAME = re.compile(r"(.+)\.(?:lat|slf|htk)(?:\.gz)?", re.IGNORECASE)
_FIELD = re.compile(r"""(\w+)=(?:"((?:\\.|[^"\\])*)"(?!\S)|(\S*))""", re.ASCII)
_ESCAPE = re.compile(rb"\\([0-3][0-7][0-7]|.)")
_SHORT = {"NODES": "N", "LINKS": "L", "WORD": "W", "START": "S", "END": "E"}
_SHORT |= {"acoustic": "a", "language": "l"}
_SILENT = {"!NULL", "!SENT_START", "!SENT_END", "!ENTER", "!EXIT", "<sil>", "-pau-", "", *MARKERS}


def find_slf(path: StrPath) -> list[Path]:
    """The SLF files in a folder, or the file itself if it is one."""
    files = sorted(Path(path).iterdir()) if Path(path).is_dir() else [Path(path)]
    return [file for file in files if file.is_file() and _NAME.fullmatch(file.name) and _is(file)]


def read_slf(path: StrPath, symbols: Symbols | None = None) -> tuple[Lattices, Symbols]:
    """One lattice, keyed by the file's name, and the symbols of its words.

    Acoustic costs are scaled so that LMWT 10 ranks paths as the header's scales do. The word
    penalty and pronunciation scores join the graph cost.
    """
    header, nodes, links = _Fields(str(path)), {}, []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        fields = _Fields(f"{path}:{number}")
        fields.update((_SHORT.get(name, name), a or b) for name, a, b in _FIELD.findall(line))
        if "SUBLAT" in fields or ("I" in fields and "L" in fields):
            raise fields.error("sub-lattices cannot be read. Expand them first.")
        if "J" in fields:
            links.append(fields)
        elif "I" in fields:
            nodes[fields.number("I")] = fields
        elif fields:
            header.update(fields)
        else:
            raise fields.error("expected fields such as J=0 S=0 E=1.")
    if (header.number("N"), header.number("L")) != (len(nodes), len(links)) or not nodes:
        found = f"{len(nodes)} nodes and {len(links)} links"
        raise header.error(f"has {found}, not N={header['N']} L={header['L']}. Is it cut short?")

    states = {node: i for i, node in enumerate(nodes)}
    sources, targets = ([link.node(end, states) for link in links] for end in "SE")
    start = _only(header, "start", states, set(states.values()) - set(targets))
    end = _only(header, "end", states, set(states.values()) - set(sources))
    on_nodes = [node.word() for node in nodes.values()]
    words = [link.word() or on_nodes[to] for link, to in zip(links, targets, strict=True)]
    # A new start state carries the start node's own word, and the end gets a final weight.
    words += [on_nodes[start], ""]
    sources, targets = [*sources, len(nodes), end], [*targets, start, FINAL]
    symbols = symbols or Symbols.of(sorted(set(words) - {""}), str(path))
    if missing := sorted(set(words) - {""} - symbols.by_word.keys()):
        raise header.error(f"has the word {missing[0]!r}, which {symbols.source} lacks. Add it.")
    labels = np.array([symbols.by_word[word] if word else 0 for word in words])

    graph, acoustic = _costs(header, links, labels != 0)
    leaving = group(np.array(sources), len(nodes) + 1)
    match = _NAME.fullmatch(Path(path).name)
    lattices = Lattices(
        str(path),
        ["_".join((match[1] if match else Path(path).name).split())],
        np.array([0, len(nodes) + 1]),
        np.array([len(nodes)]),
        leaving.offsets,
        np.array(targets, np.int32)[leaving.values],
        make_arcs(labels, graph, acoustic, 0)[leaving.values],
        Ragged.from_rows([[]]),
    )
    lattices.check_costs()
    return lattices, symbols


class _Fields(dict[str, str]):
    def __init__(self, place: str) -> None:
        self.place = place

    def error(self, message: str) -> InputError:
        return InputError(f"{self.place}: {message}")

    def number(self, name: str, default: float | None = None) -> float:
        if name not in self and default is not None:
            return default
        try:
            number = float(self.get(name, ""))
        except ValueError:
            number = math.nan
        if math.isnan(number):
            raise self.error(f"expected a number in {name}=, as in an HTK lattice.")
        return number

    def node(self, name: str, states: dict[float, int]) -> int:
        if self.number(name) not in states:
            raise self.error(f"{name}={self[name]} is not among the nodes.")
        return states[self.number(name)]

    def word(self) -> str:
        """Empty if there is none. HTK writes other bytes than ASCII as octal escapes."""
        word = self.get("W", "")
        if "\\" in word:
            raw = _ESCAPE.sub(lambda m: bytes([int(m[1], 8)]) if m[1][1:] else m[1], word.encode())
            try:
                word = raw.decode()
            except UnicodeDecodeError:
                raise self.error(f"the word {word} is not UTF-8. Convert the lattice.") from None
        return "" if word in _SILENT else re.sub(r"[\x00- ]+", "_", word)


def _is(path: Path) -> bool:
    """Kaldi's archives may be named .lat too, but do not start with a field or a comment."""
    with open_input(path) as stream:
        return bool(re.match(rb"(\xef\xbb\xbf)?\s*(#|\w+=)", stream.read(256)))


def _only(header: _Fields, name: str, states: dict[float, int], candidates: set[int]) -> int:
    if name in header:
        return header.node(name, states)
    if len(candidates) != 1:
        raise header.error(f"has {len(candidates)} {name} nodes. Name one with {name}=NODE.")
    return candidates.pop()


def _costs(header: _Fields, links: list[_Fields], spoken: np.ndarray) -> tuple[np.ndarray, ...]:
    """Graph and acoustic costs, of the links and of the two arcs that follow them."""
    base, lmscale = header.number("base", math.e), header.number("lmscale", 1.0) or 1.0
    if base < 0 or base == 1 or lmscale < 0:
        raise header.error("base= and lmscale= cannot be negative, nor base= 1.")
    neutral = 0.0 if base else 1.0  # Base 0 means that scores are not logs.

    def cost(scores: list[float]) -> np.ndarray:
        return -np.array(scores) * math.log(base) if base else -np.log(scores)

    def column(name: str) -> np.ndarray:
        return cost([*(link.number(name, neutral) for link in links), neutral, neutral])

    with np.errstate(all="ignore"):  # `check_costs` judges the result.
        penalty = cost([header.number("wdpenalty", neutral) or neutral])
        others = header.number("prscale", 1.0) * column("r") + penalty * spoken
        acoustic = header.number("acscale", 1.0) * column("a")
        return column("l") + others / lmscale, acoustic * LMWT / lmscale
