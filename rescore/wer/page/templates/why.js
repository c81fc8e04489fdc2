// Why a hypothesis won. A margin is a rival's weighted cost less the choice's, in hundredths.

const IDLE = 0.03; // Of the largest margin.

const sum = (values) => values.reduce((a, b) => a + b, 0);
const favours = (margin) => (margin > 0 ? "for-choice" : margin < 0 ? "for-rival" : "dim");

function signed(margin) {
  const size = Math.abs(margin) / 100;
  return margin ? (margin > 0 ? "+" : "−") + (size < 1e6 ? size.toFixed(2) : size.toExponential(2)) : "·";
}

function story(margins, ruledOut, against) {
  if (!margins) return `It beats ${against}, which ${ruledOut}.`;
  const total = sum(margins);
  const size = signed(total).slice(1);
  if (total < 0) {
    return `It costs ${size} more than ${against}, but the list's likely hypotheses agree more with it.`;
  }
  const [column] = reasons.columns[margins.indexOf(Math.max(...margins))];
  return total ? `It beats ${against} by ${size}, mostly on ${column}.` : `It ties with ${against}.`;
}

/** The places of a word-by-word table. A run of words that hardly matter is one place. */
function places(words, peak) {
  if (!words) return [];
  const [rival, choice, margins] = words;
  const found = [];
  for (const [i, theirs] of [...rival, "(end)"].entries()) {
    const ours = choice[i] ?? theirs;
    const cells = margins.map((column) => column?.[i]);
    const idle = theirs === ours && !cells.some((cell) => Math.abs(cell) > IDLE * peak);
    const last = found.at(-1);
    if (idle && last?.idle) {
      last.theirs = last.ours = "…";
      last.cells = cells.map((cell, k) => (cell === undefined ? cell : cell + last.cells[k]));
    } else {
      found.push({ theirs, ours, cells, idle });
    }
  }
  return found;
}

function ledger(margins, words, role) {
  const total = sum(margins);
  const peak = Math.max(...[...margins, total].map(Math.abs), 1);
  const columns = places(words, peak);
  const cell = (margin, kind) => h(`td.${kind}.${favours(margin)}`,
    { style: `--share: ${Math.min(Math.abs(margin ?? 0) / peak, 1)}` }, margin !== undefined && signed(margin));
  const wordRow = (who, side) => h("tr", h("th.dim", who), h("td"), columns.map((place) =>
    h(`th.${place.theirs === place.ours ? "dim" : "differs"}`, place[side] || "–")));
  const rows = reasons.columns.map(([name, weight, title], k) => margins[k] && h("tr",
    h("th", { title }, name, weight !== null && h("span.dim", ` × ${+weight.toPrecision(3)}`)),
    cell(margins[k], "sum"), columns.map((place) => cell(place.cells[k], "word"))));
  return h("div.scroll", h("table.ledger", words && [wordRow(role, "theirs"), wordRow("choice", "ours")],
    rows, h("tr.total", h("th", "total"), cell(total, "sum"))));
}

function why(u) {
  const rivals = reasons.rivals[u].map(([role, rank, errors, text, margins, ruledOut, words]) =>
    h("section.rival",
      h("p", h("b", story(margins, ruledOut, `the ${role}`))),
      h("p.dim", `Rank ${rank}, ${plural(errors, "error")}: `, h("q", { dir: "auto" }, text)),
      margins && ledger(margins, words, role)));
  const key = reasons.rivals[u].some(([, , , , margins]) => margins) && [
    " Weighted costs that favour ", h("b.for-choice", "+ the choice"), " and ", h("b.for-rival", "− its rival"), ":",
  ];
  const edited = reasons.edits[u].length ? ", and then edited it" : "";
  return [
    h("p.dim", `The system chose rank ${reasons.ranks[u]}${edited}.`, rivals.length ? key : " The list had no other words."),
    rivals,
  ];
}
