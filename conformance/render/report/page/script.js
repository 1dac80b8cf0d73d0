// The page is complete without this script, which adds tabs, filters, deep links and copying.
// The address holds what is shown, as #ID?q=WORDS&only=FLAGS&targets=COLUMNS. Each entry of the
// history also holds where the reader was, so that Back returns to that very place.
"use strict";

const MOST_OPENED = 150;
const views = all("main > section");
const updates = new Map();
const shownView = () => views.find((view) => !view.hidden);

// Building every claim's scores and tables in advance would take seconds on a dozen targets.
function unfold(part) {
  if (part?.matches(".case")) return showSteps(part);
  if (!part?.matches(".topic, .claim, .cause")) return;
  const folded = all(part.matches(".topic") ? "summary > noscript" : "noscript", part);
  for (const each of folded) each.outerHTML = each.textContent;
  if (!folded.length || !part.matches(".claim")) return;
  nameTargets(part);
  filterCases(part, part.closest("section"));
  all(".case[open]", part).forEach(showSteps);
}

// A claim's source is in the page once, and is copied to beside the values of an open case.
function showSteps(part) {
  const source = part.closest(".claim").querySelector(".source pre");
  if (!source || part.querySelector(".steps")) return;
  part.querySelector(".values").after(Object.assign(source.cloneNode(true), { className: "steps" }));
}

// The link of a case is "case:CLAIM [CASE]", and lies inside its claim.
function elementAt(id) {
  const claim = id.match(/^case:(.+?)%20/)?.[1] ?? id;
  unfold(document.getElementById(claim) ?? document.getElementById(`claim:${claim}`));
  return document.getElementById(id);
}

// The focus is known by the nearest id around it, as much of the page is built anew after a reload.
const focusable = (root) => all("a[href], summary, input, select, button, [tabindex]", root);

function focusPlace() {
  const around = document.activeElement.parentElement?.closest("[id]");
  return around && [around.id, focusable(around).indexOf(document.activeElement)];
}

function refocus([id, index]) {
  const around = elementAt(id);
  if (around) focusable(around)[index]?.focus({ preventScroll: true });
}

// Which parts are open, with the inner parts of each claim apart, as those come and go.
const outerParts = (view) => all("details:not(.claim details, .cause details)", view);
const innerParts = (part) => (part.matches(".claim, .cause") ? all("details", part) : []);

function openParts(view) {
  const entry = (part, index) => (part.open ? [[index, innerParts(part).map((each) => each.open)]] : []);
  return outerParts(view).flatMap(entry);
}

function reopenParts(view, entries) {
  const open = new Map(entries);
  outerParts(view).forEach((part, index) => {
    if (part.toggleAttribute("open", open.has(index))) {
      unfold(part);
      innerParts(part).forEach((each, inner) => each.toggleAttribute("open", open.get(index)[inner]));
      all(".case[open]", part).forEach(showSteps);
    }
  });
}

function showView(shown) {
  for (const view of views) view.hidden = view !== shown;
  document.getElementById("targets")?.toggleAttribute("hidden", !("byTarget" in shown.dataset));
  for (const tab of all("nav a")) tab.ariaCurrent = tab.hash === `#${shown.id}` ? "page" : null;
}

function filtersOf(view) {
  return {
    q: view.querySelector("[type=search]")?.value ?? "",
    only: all(".controls :checked", view).map((each) => each.value).filter(Boolean).join(" "),
    targets: targetBoxes.every((box) => box.checked) ? "" : chosenColumns().join(" "),
  };
}

function setFilters(view, { q = "", only = "", targets = "" }) {
  const columns = targets.split(" ").filter((column) => targetBoxes[column]);
  targetBoxes.forEach((box, n) => (box.checked = !columns.length || columns.includes(`${n}`)));
  for (const field of all("[type=search]", view)) field.value = q;
  for (const box of all(".controls [type=checkbox]", view)) box.checked = only.split(" ").includes(box.value);
  for (const list of all("select", view)) list.selectedIndex = Math.max([...list].findIndex((option) => option.value === only), 0);
  refresh(view);
}

function refresh(view) {
  const key = JSON.stringify(filtersOf(view));
  showColumns(chosenColumns());
  if (view.dataset.shows !== key) updates.get(view)?.();
  view.dataset.shows = key;
}

function remember(id = location.hash.slice(1).split("?")[0] || shownView().id) {
  const view = shownView();
  const query = new URLSearchParams(Object.entries(filtersOf(view)).filter(([, value]) => value));
  history.replaceState({ parts: openParts(view), y: scrollY, focus: focusPlace() }, "", `#${id}${query.size ? "?" : ""}${query}`);
}

// A link inside the page keeps the filters that are set; an address, or a link with a query, brings its own.
function follow(keepsFilters) {
  const [id, query] = location.hash.slice(1).split("?");
  const target = elementAt(id);
  const view = target?.closest("main > section") ?? views[0];
  const place = history.state;
  const warning = document.getElementById("unknown");
  warning.hidden = !id || Boolean(target);
  warning.textContent = `This report has nothing at #${id}. The link may be for another report.`;
  showView(view);
  setFilters(view, keepsFilters && !query ? filtersOf(view) : Object.fromEntries(new URLSearchParams(query)));
  if (place) {
    reopenParts(view, place.parts);
    if (place.focus) refocus(place.focus);
    return scrollTo(0, place.y);
  }
  if (target && target !== view) reveal(target, view);
  else scrollTo(0, 0);
  if (keepsFilters && target === view) document.querySelector("nav [aria-current]").focus({ preventScroll: true });
  if (id) remember();
}

// The claim's own row may be far above the case that a link leads to.
function singleOut(target) {
  const claim = target.closest(".claim");
  for (const other of all(".case[open]", claim)) other.open = false;
  if (target.querySelector(".context")) return;
  const textContent = all(":scope > summary .name > *", claim).map((part) => part.textContent).join(": ");
  target.querySelector("summary").after(Object.assign(document.createElement("p"), { className: "about context", textContent }));
}

function reveal(target, view) {
  if (target.closest("[hidden]")) setFilters(view, { targets: filtersOf(view).targets });
  if (target.matches(".case")) singleOut(target);
  for (let open = target.closest("details"); open; open = open.parentElement.closest("details")) {
    open.open = true;
    unfold(open);
  }
  for (const each of all(".linked")) each.classList.remove("linked");
  target.classList.add("linked");
  target.scrollIntoView();
  target.querySelector("summary, a")?.focus({ preventScroll: true });
}

// "0,1!,0,-" says that the second run fails a case and differs there, and that the last did not try it.
function flagsOf(element, columns) {
  if (!element.dataset.runs) return element.dataset.item.split(" ");
  const cases = element.dataset.runs.split(" ").map((runs) => runs.split(","));
  const chosen = cases.map((runs) => (targetBoxes.length ? columns.map((n) => runs[n]) : runs).filter((run) => run !== "-"));
  const differing = chosen.filter((runs) => new Set(runs.map((run) => parseInt(run))).size > 1);
  const fails = (runs) => runs.some((run) => run.endsWith("!"));
  return [differing.length && "differs", chosen.some(fails) && "fails", differing.some(fails) && "both"];
}

function indexOf(view) {
  return all("[data-group]", view).map((element) => ({
    element,
    items: all("[data-item]", element).map((item) => ({
      element: item,
      text: [element.dataset.group, item.dataset.words, ...all("[data-searched]", item).map((part) => part.textContent)]
        .join(" ")
        .toLowerCase(),
    })),
  }));
}

function flagTest(view) {
  const flags = all(".controls :checked", view).map((each) => each.value).filter(Boolean);
  const columns = chosenColumns();
  if (flags.length > 1) flags.push("both"); // In one and the same case.
  return (element) => flags.every((flag) => flagsOf(element, columns).includes(flag));
}

function filterCases(root, view) {
  const hasFlags = flagTest(view);
  const cases = all(".case", root);
  for (const each of cases) each.hidden = !hasFlags(each);
  // The case that a claim opens on may be one that is now left out.
  for (const claim of new Set(cases.filter((each) => each.hidden && each.open).map((each) => each.parentElement))) {
    if (!claim.querySelector(".case[open]:not([hidden])")) claim.querySelector(".case:not([hidden])")?.toggleAttribute("open", true);
  }
}

function listBest(list, query, view) {
  const hasFlags = flagTest(view);
  const found = query ? ranked(list.dataset.best, query).filter((each) => !view.contains(each) || hasFlags(each)) : [];
  const warnings = { fails: "fails on a target", wrong: "wrong", imprecise: "imprecise" };
  showBest(list, found, (element) => flagsOf(element, chosenColumns()).map((flag) => warnings[flag]).find(Boolean));
  return found;
}

function applyFilters(view, groups, unfiltered) {
  const query = view.querySelector("[type=search]").value;
  const words = query.toLowerCase().match(/\S+/g) ?? [];
  const hasFlags = flagTest(view);
  const best = new Set(all("[data-best]", view).flatMap((list) => listBest(list, query, view)));
  for (const { dataset } of all("[data-ranked]", view)) ranked(dataset.ranked, query).forEach((each) => best.add(each));
  filterCases(view, view);
  const items = groups.flatMap((group) => group.items);
  // The very words narrow the rows down. Where no row has them, those that rank are shown.
  const literal = items.filter((item) => words.every((word) => item.text.includes(word)));
  const matching = literal.length ? literal : items.filter((item) => best.has(item.element));
  const found = new Set(matching.filter((item) => hasFlags(item.element)));
  const filtered = words.length > 0 || filtersOf(view).only !== "";
  for (const item of items) item.element.hidden = !found.has(item);
  for (const group of groups) {
    const own = group.items.filter((item) => found.has(item)).length;
    const note = group.element.querySelector("[data-found]");
    if (note) note.dataset.found = filtered ? `${own} of ` : "";
    group.element.hidden = own === 0;
    if (filtered || view.classList.contains("filtered")) group.element.open = filtered && found.size <= MOST_OPENED;
  }
  const count = view.querySelector("output");
  count.value = filtered ? `${found.size} of ${items.length} ${count.dataset.noun}` : unfiltered;
  view.querySelector("[data-empty]").hidden = found.size > 0;
  view.classList.toggle("filtered", filtered);
}

function addFilters(controls) {
  const view = controls.closest("section");
  const unfiltered = view.querySelector("output").value;
  let groups;
  view.dataset.shows = JSON.stringify({ q: "", only: "", targets: "" });
  updates.set(view, () => applyFilters(view, (groups ??= indexOf(view)), unfiltered));
}

function changeFilters({ target }) {
  if (targetBoxes.length && !chosenColumns().length) target.checked = true;
  refresh(shownView());
  remember(shownView().id);
}

async function copy(button) {
  const code = button.nextElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    // A page served over plain HTTP has no clipboard.
    getSelection().selectAllChildren(code);
    button.textContent = "Selected: now copy it";
  }
  button.addEventListener("blur", () => (button.textContent = "Copy"), { once: true });
}

document.addEventListener("click", (event) => {
  if (event.target.matches("[data-copy]")) copy(event.target);
  const link = event.target.closest('a[href^="#"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  remember();
  history.pushState(null, "", link.hash);
  follow(true);
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("[type=search]") || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const search = (view) => view.querySelector("[type=search]");
  if (!search(shownView())) all("nav a")[views.findIndex(search)].click();
  search(shownView()).focus();
});

let pending;
const rememberSoon = () => {
  clearTimeout(pending);
  pending = setTimeout(() => remember(), 200);
};
for (const kind of ["scroll", "focusin"]) addEventListener(kind, rememberSoon);
addEventListener("toggle", rememberSoon, true);
addEventListener("popstate", () => {
  clearTimeout(pending);
  follow(false);
});
// On load too, as the browser scrolls and moves the focus when it handles the address itself.
const isFresh = !history.state;
addEventListener("load", () => {
  if (isFresh) history.replaceState(null, "");
  if (location.hash) follow(false);
});
for (const kind of ["input", "change"]) addEventListener(kind, changeFilters);
new MutationObserver((changes) => changes.forEach(({ target }) => target.open && unfold(target))).observe(
  document.body,
  { subtree: true, attributeFilter: ["open"] },
);
history.scrollRestoration = "manual";
document.documentElement.classList.add("scripted");
all(".controls").forEach(addFilters);
follow(false);
