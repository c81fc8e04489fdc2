// The list of utterances, and its filters. Controls are made once, so that they keep their focus.

const PAGE = 20;
const everyone = content.ids.map((_, u) => u);
const [before, after] = [systems[0].errors, systems.at(-1).errors];
const TABS = new Map(Object.entries({
  All: () => true,
  ...(systems.length > 1
    ? {
        "Fewer errors": (u) => after[u] < before[u],
        "More errors": (u) => after[u] > before[u],
        "As many errors": (u) => after[u] === before[u] && after[u] > 0,
        "Right in both": (u) => !after[u] && !before[u],
      }
    : { "With errors": (u) => after[u] > 0, "No errors": (u) => !after[u] }),
}));
const links = new Map(content.links.map(([title, steps, pair]) => [title, { steps, pair }]));

const fold = (text) => text.normalize("NFC").toLowerCase().replaceAll("\u2019", "'");
const IN_WORD = String.raw`[\p{L}\p{M}\p{N}']`;
const SPACELESS = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
let foldedTexts, foldedIds;

/** A test of utterances for some words. Each distinct text is searched once. */
function searcher(query, whole) {
  const sought = fold(query).trim().replace(/\s+/g, " ");
  if (!sought) return () => true;
  foldedTexts ??= texts.map(fold);
  foldedIds ??= content.ids.map(fold);
  const literal = sought.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const word = whole && !SPACELESS.test(sought) && new RegExp(`(?<!${IN_WORD})${literal}(?!${IN_WORD})`, "u");
  const matches = (text) => text.includes(sought) && (!word || word.test(text));
  const hits = foldedTexts.map(matches);
  const columns = [content.references, ...systems.map((system) => system.lines), ...content.groups];
  return (u) => columns.some((column) => hits[column[u]]) || matches(foldedIds[u]);
}

function members({ steps }) {
  let u = 0;
  return steps.map((step) => (u += step));
}

const tabs = new Map([...TABS.keys()].map((tab) =>
  [tab, h("button.pill", { onclick: () => filter({ tab: tab !== "All" && tab }) })]));
$("tabs").append(...tabs.values());

const list = { key: null, rows: [], pair: null, drawn: [] };

function refilter(view) {
  const [title, query, whole] = [view.get("show"), view.get("q") ?? "", !view.has("partly")];
  const link = links.get(title);
  const found = (link ? members(link) : everyone).filter(searcher(query, whole));
  const chosen = TABS.has(view.get("tab")) ? view.get("tab") : "All";
  for (const [tab, button] of tabs) {
    button.textContent = `${tab} ${count(found.filter(TABS.get(tab)).length)}`;
    button.ariaPressed = String(tab === chosen);
  }
  if ($("search").value !== query) $("search").value = query;
  $("whole").checked = whole;
  if (!link && $("filter").contains(document.activeElement)) $("search").focus();
  $("filter").hidden = !link;
  $("filter").firstChild.textContent = link ? `${title} · ${plural(link.steps.length, "utterance")}` : "";
  Object.assign(list, { rows: found.filter(TABS.get(chosen)), pair: link?.pair, drawn: [] });
  const hint = query && whole && !found.length ? " Only whole words are searched." : "";
  $("list").replaceChildren(list.rows.length ? "" : h("p.dim", `No utterance here matches.${hint}`));
  $("utterances").scrollTop = 0;
}

onView((view) => {
  const key = JSON.stringify(["show", "q", "partly", "tab"].map((name) => view.get(name)));
  const isNew = key !== list.key;
  if (isNew) refilter(view);
  list.key = key;

  const { rows, drawn } = list;
  const [had, wanted] = [drawn.length, Math.min(Math.max(+view.get("count") || 0, PAGE), rows.length)];
  for (const details of drawn.splice(wanted)) details.remove();
  for (const u of rows.slice(had, wanted)) drawn.push($("list").appendChild(utterance(u, list.pair)));
  const open = new Set(view.getAll("open"));
  drawn.forEach((details, i) => setOpen(details, rows[i], open.has(content.ids[rows[i]])));
  if (isNew) drawn.findLast((details) => details.open)?.scrollIntoView({ block: "nearest" });

  Object.assign($("more"), { hidden: false, textContent: `Show more (${count(rows.length - wanted)} left)` });
  if (wanted === rows.length) retire($("more"), drawn[had]?.firstChild);
});

$("more").onclick = () => go({ count: list.drawn.length + 5 * PAGE }, { replace: true });
$("filter").lastElementChild.onclick = () => filter({ show: null });
$("whole").onchange = () => filter({ partly: !$("whole").checked });
// A search looks on every tab. Back undoes the whole of it, not each letter.
$("search").oninput = () => filter({ q: $("search").value, tab: null }, { replace: view().has("q") });
