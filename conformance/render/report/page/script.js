// The page is complete without this script, which adds tabs, filters, deep links and copying.
"use strict";

const MOST_OPENED = 150;
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const views = all("main > section");

function showView(shown) {
  for (const view of views) view.hidden = view !== shown;
  for (const tab of all("nav a")) tab.ariaCurrent = tab.hash === `#${shown.id}` ? "page" : null;
}

function follow(hash) {
  const target = document.getElementById(hash.slice(1));
  const view = target?.closest("main > section") ?? views[0];
  showView(view);
  if (!target || target === view) return scrollTo(0, 0);
  if (target.closest("[hidden]")) clearFilters(view);
  for (let open = target; open; open = open.parentElement.closest("details")) open.open = true;
  target.scrollIntoView();
  target.querySelector("summary").focus({ preventScroll: true });
}

function clearFilters(view) {
  for (const box of all("[type=checkbox]", view)) box.checked = false;
  for (const field of all("[type=search], select", view)) field.value = "";
  view.querySelector(".controls").dispatchEvent(new Event("input"));
}

function indexOf(view) {
  return all("[data-group]", view).map((element) => ({
    element,
    items: all("[data-item]", element).map((item) => ({
      element: item,
      flags: item.dataset.item.split(" "),
      text: [element.dataset.group, ...all("[data-searched]", item).map((part) => part.textContent)]
        .join(" ")
        .toLowerCase(),
    })),
  }));
}

function applyFilters(view, groups, unfiltered) {
  const words = view.querySelector("[type=search]").value.toLowerCase().match(/\S+/g) ?? [];
  const flags = all(".controls :checked", view).map((each) => each.value).filter(Boolean);
  const matches = (item) =>
    flags.every((flag) => item.flags.includes(flag)) &&
    words.every((word) => item.text.includes(word));
  const items = groups.flatMap((group) => group.items);
  const found = new Set(items.filter(matches));
  const filtered = words.length + flags.length > 0;
  for (const item of items) item.element.hidden = !found.has(item);
  for (const group of groups) {
    const own = group.items.filter((item) => found.has(item)).length;
    const note = group.element.querySelector("[data-found]");
    if (note) note.dataset.found = filtered ? `${own} of ` : "";
    group.element.hidden = own === 0;
    group.element.open = filtered && found.size <= MOST_OPENED;
  }
  const count = view.querySelector("output");
  count.value = filtered ? `${found.size} of ${items.length} ${count.dataset.noun}` : unfiltered;
  view.querySelector("[data-empty]").hidden = found.size > 0;
  view.classList.toggle("filtered", filtered);
  view.dataset.flags = flags.join(" ");
}

function addFilters(controls) {
  const view = controls.closest("section");
  const unfiltered = view.querySelector("output").value;
  let groups;
  const update = () => applyFilters(view, (groups ??= indexOf(view)), unfiltered);
  controls.addEventListener("input", update);
  controls.querySelector("select")?.addEventListener("change", update);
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

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-copy]")) copy(target);
  // A link to where the address already points raises no hashchange.
  if (target.closest("a")?.href === location.href) follow(location.hash);
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("section:not([hidden]) [type=search]");
  if (event.key === "/" && search && event.target !== search && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.focus();
  }
});

// On load too, as the browser moves the focus when it handles the address itself.
addEventListener("load", () => location.hash && follow(location.hash));
addEventListener("hashchange", () => follow(location.hash));
document.documentElement.classList.add("scripted");
all(".controls").forEach(addFilters);
follow(location.hash);
