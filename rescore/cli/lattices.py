"""Commands on lattices."""

from typing import Any

import click

from rescore.cli import options
from rescore.cli.command import Output, OutputFolder, command, rare


@command()
@click.argument("system", type=click.Path())
@click.argument("lattices", metavar="IN", type=click.Path())
@click.argument("out", type=Output("lattices"))
@click.option("--words", type=click.Path(), required=True, help="The graph's words.txt.")
@click.option(
    "--old-lm",
    type=click.Path(),
    help="The first pass's ARPA file or G.fst. The weight of lm_cost then goes to it alone, and "
    "the rest of the graph cost stays as it is.",
)
@rare(
    "--backoff",
    type=click.Choice(["epsilon", "exact"]),
    help="How the old LM backs off.  [default: epsilon for G.fst, exact for ARPA]",
)
@rare(
    "--max-arcs",
    type=click.IntRange(0),
    metavar="N",
    help="Prune a lattice once it grows past this; 0 never does.  [default: 20000, or 0 for "
    "back-off models]",
)
@rare("--nbest", is_flag=True, help="Rescore N-best lists even if composition is possible.")
@options.list_size
@options.lmwt
@options.utt2state
@options.jobs
def lattice(**params: Any) -> None:
    """Rescore lattices, so that LMWT 10 gives the choice of SYSTEM.

    IN and OUT are Kaldi specifiers or paths; IN may be a decode directory or HTK lattices. SYSTEM
    may be a model or an ARPA file, which replaces --old-lm. A system that is not finite-state
    keeps only the N best paths.

    \b
    Example:
      rescore lattice exp/system decode/lat.1.gz new/lat.1.gz --words graph/words.txt
      rescore lattice big.arpa ark:- ark:- --words lang/words.txt --old-lm lang/G.fst
    """
    from rescore.system.lattices import rescore_lattices

    rescore_lattices(**params)


def _grid(ctx: click.Context, param: click.Parameter, given: str) -> list[float]:
    values: list[float] = []
    try:
        for part in given.split(","):
            low, _, high = part.partition(":")
            values += range(int(low), int(high) + 1)[:101] if high else [float(low)]
    except ValueError:
        values = []
    lowest = 0 if param.name == "lmwts" else -1e9
    if not 0 < len(values) <= 100 or not all(lowest < value < 1e9 for value in values):
        raise click.BadParameter(
            "expected up to 100 numbers, as in 10, 7:17 or 0.5,1; no LMWT of 0."
        )
    return values


@command()
@click.argument("lattices", metavar="IN", type=click.Path())
@click.argument("out", type=OutputFolder())
@options.words
@options.list_size
@click.option("--best", is_flag=True, help='Write "id words..." for the best path, to a file.')
@click.option(
    "--lmwt", "lmwts", default="10", callback=_grid, help="What acoustic costs are divided by."
)
@click.option("--penalty", "penalties", default="0", callback=_grid, help="A cost for each word.")
@rare("--ids", is_flag=True, help="Also write the tables words (word ids) and ali.")
@rare("--binary", is_flag=True, help="Write those two in binary.")
@options.jobs
def extract(
    best: bool,
    lmwts: list[float],
    penalties: list[float],
    n: int,
    ids: bool,
    binary: bool,
    **params: Any,
) -> None:
    """Write the N best word sequences of each lattice into the folder OUT.

    IN is a Kaldi specifier, archive or decode directory, or HTK lattices. If OUT is a specifier,
    it gets word ids. With --best and several LMWTs or penalties, OUT is a folder, and gets
    penalty_PENALTY/LMWT.txt for each.

    \b
    Example:
      rescore extract decode data/test/nbest --words graph/words.txt
      rescore extract decode scoring --words graph/words.txt --best --lmwt 7:17 --penalty 0,0.5,1
    """
    from rescore.lattices.extraction import best_paths, extract_nbest

    if best and (ids or binary):
        raise click.UsageError("For the word ids of best paths, give a specifier as OUT.")
    if best:
        best_paths(**params, lmwts=lmwts, penalties=penalties)
    elif len(lmwts) * len(penalties) > 1:
        raise click.UsageError("Only --best takes several values of --lmwt or --penalty.")
    else:
        form: Any = "binary" if binary else "text" if ids else None
        extract_nbest(**params, n=n, lmwt=lmwts[0], penalty=penalties[0], ids=form)


COMMANDS: list[click.Command] = [lattice, extract]
