// One utterance: its texts as written, with only the errors marked, and what lies behind them.

const KINDS = [null, "substitution", "insertion", "deletion"];
const MARK_SIZE = 5; // Its kind, its characters' start and stop, and its two words.

for (const system of systems) {
  let at = 0;
  system.firstMarks = system.errors.map((errors) => (at += errors) - errors);
}

/** A system's errors in an utterance. */
function errorsOf({ errors, marks, firstMarks }, u) {
  return Array.from({ length: errors[u] }, (_, i) => {
    const at = MARK_SIZE * (firstMarks[u] + i);
    const [kind, start, stop, ...words] = marks.slice(at, at + MARK_SIZE);
    const [said, heard] = words.map((word) => texts[word]);
    return { kind: KINDS[kind], start, stop, said, heard, change: [said, heard].filter(Boolean).join(" → ") };
  });
}

/** A system's line. Errors between the two words of `pair` stand out. */
function markedLine(system, u, pair) {
  const characters = [...texts[system.lines[u]]];
  const parts = [];
  let done = 0, last;
  for (const { kind, start, stop, said, heard, change } of errorsOf(system, u)) {
    if (kind === "deletion") {
      last = h("mark.deletion", said);
      parts.push(characters.slice(done, stop).join(""), last);
    } else if (start >= done || !last) { // Or else it shares the last one's digits.
      last = h(`mark.${kind}`, characters.slice(start, stop).join(""));
      parts.push(characters.slice(done, start).join(""), last);
    }
    done = Math.max(done, stop);
    last.title += `${last.title && "; "}${kind}: ${change}`;
    if (pair?.[0] === said && pair[1] === heard) last.classList.add("sought");
  }
  return h("span", { dir: "auto" }, parts, characters.slice(done).join(""));
}

function editLine([old, replacement, source, reason, gain, saved]) {
  const effect = saved ? `${saved > 0 ? "fixed" : "added"} ${plural(Math.abs(saved), "error")}` : "no effect";
  return [
    h("span.dim", "Edit"),
    h("span.edit", h("bdi", old || "(nothing)"), " → ", h("bdi", replacement || "(nothing)"), " ",
      h(`span.${tone(saved)}`, effect), h("span.dim", ` · ${source}: ${reason} · expected to save ${gain}`)),
  ];
}

function listVerdict(u) {
  const [errors, rank, ours] = [oracle.errors[u], oracle.ranks[u], systems.at(-1).errors[u]];
  if (!rank) return h("p.verdict", "It has no list.");
  if (!errors) return h("p.verdict", `A hypothesis was right, at rank ${rank}.`);
  return h("p.verdict", `No hypothesis was right. The best, at rank ${rank}, has ${plural(errors, "error")}`,
    errors < ours ? [": ", h("q", { dir: "auto" }, texts[oracle.lines[u]])] : ".");
}

function utterance(u, pair) {
  const id = content.ids[u];
  const errors = systems.map((system) => system.errors[u]);
  const score = [...errors.slice(0, -1).map(count), plural(errors.at(-1), "error")].join(" → ");
  const onclick = (event) => {
    event.preventDefault();
    if (!getSelection().isCollapsed && event.detail) return; // The reader is copying words.
    const open = view().getAll("open");
    go({ open: open.includes(id) ? open.filter((other) => other !== id) : [...open, id] });
  };
  const summary = h("summary", { onclick },
    h("span.about", h("b", id), content.groups.map((group) => h("span.dim", texts[group[u]]))),
    h(`span.score.${tone(errors[0] - errors.at(-1))}`, score),
    h("span.lines", h("span.dim", "Reference"), h("span", { dir: "auto" }, texts[content.references[u]]),
      systems.map((system, k) => [h(`span.${shade(k)}`, labels[k]), markedLine(system, u, pair)]),
      reasons?.edits[u].map(editLine)));
  return h("details.utterance", summary);
}

function errorList(system, u, k) {
  const items = errorsOf(system, u).map(({ kind, change }) => [h(`span.${kind}.error`, change), " "]);
  return h("p", h(`span.${shade(k)}`, `${labels[k]}: `), items.length ? items : "no errors");
}

function setOpen(details, u, open) {
  details.open = open;
  if (!open || details.children.length > 1) return;
  details.append(h("div.why", oracle && listVerdict(u),
    reasons ? why(u) : systems.map((system, k) => errorList(system, u, k))));
}
