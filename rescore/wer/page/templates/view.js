// What is on view is all in the address, so that links can be sent and Back works:
// show (a figure's link), tab, q, partly, count, open (ids), and the order of each card.

const view = () => new URLSearchParams(location.hash.slice(1));
const MARGIN = 100; // Pixels of the list's top that may be out of sight, or must be in it.
const painters = [];

/** Call `paint` with the view, now and whenever it changes. */
function onView(paint) {
  painters.push(paint);
  paint(view());
}

function repaint() {
  for (const paint of painters) paint(view());
}

/** Set some of the view's values, or lists of values. Empty ones are removed. */
function go(changes, { replace = false } = {}) {
  const next = view();
  for (const [name, values] of Object.entries(changes)) {
    next.delete(name);
    for (const value of [values].flat().filter(Boolean)) next.append(name, value);
  }
  if (`${next}` === `${view()}`) return;
  try {
    history[replace ? "replaceState" : "pushState"](null, "", `#${next}`);
  } catch {
    location.hash = `${next}`; // A sandboxed frame has no history of its own.
  }
  repaint();
}

/** Filter the list anew, from its start. */
const filter = (changes, options) => go({ count: null, open: null, ...changes }, options);

addEventListener("hashchange", repaint);

// A figure's link opens all of its utterances. The list is brought into sight if it is not.
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  filter({ show: new URLSearchParams(link.hash.slice(1)).get("show"), tab: null, q: null });
  const { top } = $("utterances").getBoundingClientRect();
  if (top < -MARGIN || top > innerHeight - MARGIN) $("utterances").scrollIntoView();
});
