"use strict";
// The list of utterances. Users' words reach the page only as text nodes.

const $ = (id) => document.getElementById(id);
const content = JSON.parse($("content").textContent);
const { labels, fields, columns, reasons } = content;
const paired = labels.length === 2;
const tables = fields.filter((field) => field.startsWith("utt2"));
const PAGE = 10;
const MAX_WORDS = 200; // In a word-by-word table.

const utterances = content.utterances.map((values, i) => {
  const u = Object.fromEntries(fields.map((field, k) => [field, values[k]]));
  u.cast = reasons?.[i];
  u.text = values.filter((value, k) => typeof value === "string" && !fields[k].startsWith("edits"))
    .join("\n").toLowerCase();
  return u;
});

const tabs = paired
  ? {
      Fixed: (u) => u.errors2 < u.errors,
      Broken: (u) => u.errors2 > u.errors,
      "Still wrong": (u) => u.errors2 === u.errors && u.errors > 0,
      All: () => true,
    }
  : { Wrong: (u) => u.errors > 0, Right: (u) => !u.errors, All: () => true };
const view = { tab: Object.keys(tabs).find((tab) => utterances.some(tabs[tab])), group: null };

function h(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  for (const child of children.flat()) element.append(child);
  return element;
}

function button(text, pressed, onclick) {
  return Object.assign(h("button", "", text), { ariaPressed: String(pressed), onclick });
}

const split = (text) => (text ? text.split(" ") : []);
const plural = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
const tone = (x) => (x > 0 ? "better" : x < 0 ? "worse" : "dim");

function signed(x) {
  if (Number.isNaN(x) || Math.abs(x) < 0.005) return "·";
  const size = Math.abs(x);
  const digits = size === Infinity ? "∞" : size < 1e4 ? size.toFixed(2) : size.toExponential(0);
  return (x > 0 ? "+" : "−") + digits;
}

// Each edit with the positions of its two words, or -1 for none.
function steps(edits) {
  let i = 0, j = 0;
  return [...edits].map((op) => [op, op === "I" ? -1 : i++, op === "D" ? -1 : j++]);
}

function marked(reference, hypothesis, edits) {
  const said = split(reference), heard = split(hypothesis);
  return h("span", "", steps(edits).flatMap(([op, i, j]) => {
    if (op === "C") return [heard[j], " "];
    const mark = h("mark", op, op === "D" ? said[i] : heard[j]);
    mark.title = op === "S" ? `for ${said[i]}` : op === "I" ? "inserted" : "deleted";
    return [mark, " "];
  }));
}

// How much more the rival costs than the choice. A null cost rules a hypothesis out.
const margin = (rival, chosen) => (rival ?? Infinity) - (chosen ?? Infinity);

function ledger(chosen, rival) {
  const theirs = split(rival.text), ours = split(chosen.text);
  const fits = rival.edits.length <= MAX_WORDS;
  const places = fits ? [...steps(rival.edits), ["C", theirs.length, ours.length]] : [];
  const at = (costs, i) => (i >= 0 && i < costs.length ? costs[i] : 0);
  const byWord = columns.map((_, k) => rival.wordCosts[k] &&
    places.map(([, i, j]) => margin(at(rival.wordCosts[k], i), at(chosen.wordCosts[k], j))));
  const sums = columns.map((_, k) => margin(rival.costs[k], chosen.costs[k]));
  const total = sums.reduce((a, b) => a + b, 0);
  const scale = Math.max(...[...sums, total].map(Math.abs).filter(Number.isFinite), 1e-9);
  const share = (x) => Math.min(Math.abs(x) / scale, 1) || 0;

  const wordRow = (who, words, side, ...rest) => h("tr", "", h("th", "dim", `${who.role}, rank ${who.rank}`),
    places.map((place) => place[side] === words.length
      ? h("th", "dim", "(end)")
      : h("th", place[0] === "C" ? "" : "differs", words[place[side]] ?? "–")), rest);
  const heat = (x) => {
    const cell = h("td", signed(x) === "·" ? "dim" : "", signed(x));
    cell.style.background = `color-mix(in srgb, var(--${x > 0 ? "good" : "bad"}) ${45 * share(x)}%, transparent)`;
    return cell;
  };
  const costRow = (name, cells, sum) => {
    const bar = h("i");
    bar.style.cssText = `width: ${50 * share(sum)}%; margin-left: ${sum > 0 ? 50 : 50 - 50 * share(sum)}%`;
    const body = cells ? cells.map(heat) : places.map(() => h("td"));
    return h("tr", "", name, body, h("td", `sum ${tone(sum)}`, signed(sum)), h("td", `balance ${tone(sum)}`, bar));
  };
  const rows = columns.map((column, k) => {
    const name = h("th", "", column.name, h("span", "dim", ` × ${+column.weight.toPrecision(3)}`));
    name.title = column.about;
    return costRow(name, byWord[k], sums[k]);
  });

  const against = `the ${rival.role} (${plural(rival.errors, "error")})`;
  let story = `It ties with ${against}.`;
  if (total === Infinity) {
    const causes = columns.filter((_, k) => rival.costs[k] === null).map((column) => column.name);
    story = `It beats ${against}, which ${causes.length < columns.length ? `${causes[0]} rules out` : "missed the shortlist"}.`;
  } else if (total >= 0.005) {
    story = `It beats ${against} by ${signed(total).slice(1)}, mostly on ${columns[sums.indexOf(Math.max(...sums))].name}.`;
  } else if (total <= -0.005) {
    story = `It costs ${signed(total).slice(1)} more than ${against}, but has the lower risk: it agrees more with the likely hypotheses.`;
  }
  return [
    h("p", "", h("b", "", story), h("span", "dim", " Weighted costs: green favours the choice, red its rival.")),
    h("table", "", wordRow(rival, theirs, 1), wordRow(chosen, ours, 2), rows, costRow(h("th", "differs", "total"), null, total)),
  ];
}

function why([chosen, ...rivals]) {
  const panel = h("div", "why");
  const show = (rival) => {
    const choices = rivals.map((other) => button(other.role, other === rival, () => show(other)));
    panel.replaceChildren(h("span", "rivals", rivals.length > 1 ? choices : []), ...ledger(chosen, rival));
  };
  show(rivals[0]);
  return panel;
}

function entry(u, open) {
  const explained = u.cast?.length > 1;
  const lines = labels.flatMap((label, k) => {
    const [reference, hypothesis, edits] = ["reference", "hypothesis", "edits"].map((key) => u[key + (k ? 2 : "")]);
    return [h("span", `s${labels.length - k}`, label), marked(reference, hypothesis, edits)];
  });
  const row = h(explained ? "summary" : "div", "utterance",
    h("span", "about", u.id, tables.map((table) => h("div", "dim", u[table]))),
    h("span", "lines", h("span", "dim", "Reference"), h("span", "", u.reference), lines),
    paired
      ? h("span", `score ${tone(u.errors - u.errors2)}`, `${u.errors} → ${plural(u.errors2, "error")}`)
      : h("span", "score dim", plural(u.errors, "error")));
  if (!explained) return row;
  const details = h("details", "", row);
  const fill = () => details.children.length === 1 && details.append(why(u.cast));
  if (open) fill();
  return Object.assign(details, { open, ontoggle: fill });
}

function update() {
  const query = $("search").value.trim().toLowerCase().replace(/ +/g, " ");
  const { group } = view;
  const found = utterances.filter((u) => u.text.includes(query) && (!group || u[group.table] === group.label));
  $("tabs").replaceChildren(...Object.entries(tabs).map(([tab, test]) =>
    button(`${tab} ${found.filter(test).length.toLocaleString("en")}`, tab === view.tab, () => {
      view.tab = tab;
      update();
    })));
  Object.assign($("group"), { hidden: !group, textContent: group ? `${group.label} ✕` : "" });

  const rows = found.filter(tabs[view.tab]);
  let shown = 0;
  const extend = (count) => {
    $("list").append(...rows.slice(shown, shown + count).map((u, i) => entry(u, shown + i === 0)));
    shown += count;
    const textContent = `Show more (${(rows.length - shown).toLocaleString("en")} left)`;
    Object.assign($("more"), { hidden: shown >= rows.length, textContent });
  };
  $("list").replaceChildren(...(rows.length ? [] : [h("p", "dim", "No utterance here matches.")]));
  $("more").onclick = () => extend(5 * PAGE);
  extend(PAGE);
}

function showGroup(group) {
  view.group = group;
  update();
  $("utterances").scrollIntoView({ behavior: "smooth" });
}

for (const link of document.querySelectorAll("[data-table]")) {
  link.onclick = () => showGroup({ table: link.dataset.table, label: link.textContent });
}
$("group").onclick = () => showGroup(null);
$("search").oninput = update;
update();
