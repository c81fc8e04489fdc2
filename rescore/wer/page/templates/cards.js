// Tables of figures, which can be sorted by any column. Rows are drawn as they are asked for.

const ROWS = 8;
const MORE_ROWS = 200;
const byName = new Intl.Collator("en", { numeric: true }).compare;

function figureLink(link, ...children) {
  const [title] = content.links[link];
  return h("a", { href: `#show=${encodeURIComponent(title)}`, title }, children);
}

const figureText = (value, decimals) => (value === null ? "–" : decimals ? value.toFixed(decimals) : count(value));

function cardRow([name, figures], columns, peak) {
  const before = figures[columns.findIndex(([, , system]) => system === 0)]?.[0];
  const bars = columns.map(([, isRate, system], k) => isRate &&
    h(`i.${shade(system ?? labels.length - 1)}`, { style: `width: ${(100 * figures[k][0]) / peak}%` }));
  const cells = figures.map(([value, link, decimals], k) => {
    const [, , system] = columns[k];
    const colour = system === null ? "" : system && value > before ? "worse" : shade(system);
    return h(`td.${colour}`, figureLink(link, figureText(value, decimals)));
  });
  // A name opens the last of its systems' figures that has utterances, or else its first figure.
  const isHeld = ([value], k) => value && columns[k][2] !== null && !columns[k][1];
  const [, link] = figures.findLast(isHeld) ?? figures[0];
  return h("tr", h("th", { scope: "row" }, figureLink(link, name, bars)), cells);
}

/** An order is a column's number, with 0 for the names, and then "up" or "down". */
function sorted(rows, order) {
  const [, column, way] = /^(\d+)(up|down)$/.exec(order) ?? [];
  if (!way) return rows;
  // A rate of no words at all comes last.
  const value = ([, figures]) => figures[column - 1]?.[0] ?? (way === "up" ? Infinity : -Infinity);
  const compare = +column ? (a, b) => value(a) - value(b) || 0 : (a, b) => byName(a[0], b[0]);
  return rows.toSorted(way === "up" ? compare : (a, b) => compare(b, a));
}

function card({ title, columns, rows, order, note }) {
  const initial = order === null ? "" : `${((order + columns.length) % columns.length) + 1}down`;
  const rates = rows.flatMap(([, figures]) => figures.filter((_, k) => columns[k][1]));
  const peak = rates.reduce((most, [value]) => Math.max(most, value), 1);
  const body = h("tbody");
  let current, ordered;

  const extend = (size) => {
    const from = body.rows.length;
    body.append(...ordered.slice(from, from + size).map((row) => cardRow(row, columns, peak)));
    more.textContent = `Show more (${count(rows.length - body.rows.length)} left)`;
    if (body.rows.length === rows.length) retire(more, body.rows[from]?.querySelector("a"));
  };
  const more = h("button.more", { onclick: () => extend(MORE_ROWS) });
  const heads = ["name", ...columns.map(([name]) => name)].map((name, k) => {
    const [usual, other] = k ? ["down", "up"] : ["up", "down"];
    const onclick = () => go({ [title]: `${k}${current === `${k}${usual}` ? other : usual}` });
    return h("th", { scope: "col" }, order === null ? k > 0 && name : h("button", { onclick }, name));
  });

  onView((view) => {
    const wanted = view.get(title) ?? initial;
    if (wanted === current) return;
    [current, ordered] = [wanted, sorted(rows, wanted)];
    heads.forEach((head, k) => {
      head.ariaSort = { [`${k}up`]: "ascending", [`${k}down`]: "descending" }[current] ?? null;
    });
    const size = Math.max(body.rows.length, order === null ? rows.length : ROWS);
    body.replaceChildren();
    extend(size);
  });
  const table = h("div.scroll", h("table", h("thead", h("tr", heads)), body));
  return h("section.card", { ariaLabel: title }, h("h2", title),
    rows.length ? table : h("p.dim", "None"), more, note && h("p.note", note));
}

$("cards").append(...content.cards.map(card));
