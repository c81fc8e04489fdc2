"""Lattices as text: a line for each arc, `FROM TO [TRANSITION] WORD [COSTS]`, or final state."""

from collections.abc import Sequence

import numpy as np

from lm import printing
from lm.ragged import Ragged, offsets_of
from lm.table import Table, count_lines
from rescore.data.lattice import FINAL, NO_START, Lattices, group, make_arcs
from rescore.data.symbols import whole_numbers
from rescore.formats.kaldi_tables import join_rows, spell_numbers, spell_vectors

MAX_STATES = 20_000_000

_SEPARATE = bytes.maketrans(b",_", b"  ")


def parse_text(source: str, keys: list[str], bodies: Sequence[bytes], line: int) -> Lattices:
    """Each body runs from the end of its key to the next key. The first starts on `line`."""
    text = b"".join(bodies)
    whole, table = (Table.parse(t, source, line) for t in (text, text.translate(_SEPARATE)))
    if len(table) < len(whole):
        raise whole.error(np.isin(whole.lines, table.lines).argmin(), "expected a state.")
    weighted = table.widths > whole.widths
    labelled = whole.widths - weighted  # How many fields come before the costs.
    final, plain = labelled == 1, labelled == 4
    counts = np.where(weighted, table.widths - labelled - 2, 0)  # Of transition ids.
    valid = final | (labelled == 3) | (plain & (counts == 0))
    if not valid.all():
        message = (
            "expected 'FROM TO WORD GRAPH,ACOUSTIC,IDS', or a final 'STATE GRAPH,ACOUSTIC,IDS'."
        )
        raise table.error(valid.argmin(), message)

    def ids(rows: np.ndarray, column: np.ndarray | int) -> np.ndarray:
        values = np.zeros(len(table), np.int64)
        values[rows] = whole_numbers(table, (table.keys + column)[rows])
        return values

    costs = np.zeros((2, len(table)))
    for i in range(2):
        costs[i, weighted] = table.numbers((table.keys + labelled + i)[weighted])
    firsts = table.keys + np.where(plain, 2, labelled + 2)
    lengths = np.where(plain, ids(plain, 2) > 0, counts)
    fields = Ragged.from_spans(np.arange(len(table.codes)), firsts, lengths)
    alignments = Ragged(whole_numbers(table, fields.values), fields.offsets)
    arcs = make_arcs(ids(~final, labelled - 1), costs[0], costs[1], np.arange(len(table)))

    bounds = np.searchsorted(table.lines, line + offsets_of([count_lines(b) for b in bodies]))
    owners = np.repeat(np.arange(len(keys)), np.diff(bounds))
    sources, targets = whole_numbers(table, table.keys).astype(np.int64), ids(~final, 1)
    highest, sizes = np.maximum(sources, targets), np.zeros(len(keys), np.int64)
    np.maximum.at(sizes, owners, highest + 1)
    if sizes.sum() > MAX_STATES:
        raise table.error(highest.argmax(), f"a lattice may have {MAX_STATES:,} states at most.")
    states = offsets_of(sizes)
    sources += states[owners]
    targets = np.where(final, FINAL, targets + states[owners]).astype(np.int32)
    twice = final & (np.bincount(sources[final], minlength=states[-1])[sources] > 1)
    if twice.any():
        raise table.error(twice.argmax(), "this state is made final twice. Keep one line.")
    starts = np.where(sizes, np.append(sources, 0)[bounds[:-1]], NO_START)
    leaving = group(sources, states[-1])
    order = leaving.values
    compact = not plain.any() or bool((labelled == 3).any() or counts.any())
    made = Lattices(
        source,
        keys,
        states,
        starts,
        leaving.offsets,
        targets[order],
        arcs[order],
        alignments,
        compact,
    )
    made.check_costs()
    return made


def encode_text(lattices: Lattices) -> Ragged:
    """The entries of a text archive. Unlike Kaldi's six digits, costs read back exactly."""
    sources, final = lattices.sources, lattices.targets == FINAL
    owners = lattices.owners[sources]
    # The first line names the start state, and each state's final weight follows its arcs.
    by_state = group(2 * sources + final, 2 * len(lattices.owners)).values
    groups = group((2 * owners + (sources != lattices.starts[owners]))[by_state], 2 * len(lattices))
    order = by_state[groups.values]
    arcs, final, owners = lattices.arcs[order], final[order], owners[order]
    base = lattices.states[owners]

    def on_arcs(numbers: np.ndarray) -> Ragged:
        column = printing.decimals(numbers[~final], 0)
        return Ragged(column.values, column.offsets[offsets_of(~final)])

    alignments = lattices.alignments.take(arcs["alignment"])
    columns = [printing.decimals(sources[order] - base, 0)]
    columns.append(on_arcs(lattices.targets[order] - base))
    weights = printing.paste([spell_numbers(arcs[name]) for name in ("graph", "acoustic")], ",")
    if lattices.compact:
        ids = spell_vectors(alignments)
        ids.values[ids.values == ord(" ")] = ord("_")
        weights = join_rows(weights, ",", ids)
    else:
        first = np.append(alignments.values, 0)[alignments.offsets[:-1]]
        columns.append(on_arcs(np.where(alignments.lengths, first, 0)))
    lines = join_rows(printing.paste([*columns, on_arcs(arcs["label"]), weights], "\t"), "\n")
    bodies = Ragged(lines.values, lines.offsets[groups.offsets[::2]])
    return join_rows(printing.strings(lattices.keys), " \n", bodies, "\n")
