// Ranks claims, sentences and faults for a query, as conformance/search does for the terminal.
"use strict";

const searchRules = JSON.parse(document.querySelector("[data-search]").dataset.search);
const readIndexes = new Map();

function termsOf(query) {
  const found = (pattern) => query.toLowerCase().match(new RegExp(pattern, "g")) ?? [];
  const term = (word) => {
    const stem = word.replace(new RegExp(searchRules.suffix), "");
    return Object.hasOwn(searchRules.sameAs, stem) ? searchRules.sameAs[stem] : stem;
  };
  const words = found(searchRules.word);
  const pair = (n) => (words[n] && words[n + 1] ? [term(words[n] + words[n + 1])] : []);
  const own = words.flatMap((word, n) => (searchRules.ignored.includes(word) ? [] : [[term(word), ...pair(n - 1), ...pair(n)]]));
  const groups = [...found(searchRules.identifier).map((name) => [name]), ...own];
  return [...new Map(groups.map((group) => [group.join(" "), group])).values()];
}

// Its text has a line for each term, with the place and weight of each element that the selector finds.
function indexFor(selector) {
  if (!readIndexes.has(selector)) {
    const lines = document.querySelector(`[data-index="${selector}"]`).textContent.split("\n");
    const postings = new Map(lines.map((line) => line.split(" ")).map(([term, ...own]) => [term, own]));
    readIndexes.set(selector, { postings, elements: [...document.querySelectorAll(selector)] });
  }
  return readIndexes.get(selector);
}

function ranked(selector, query) {
  const { postings, elements } = indexFor(selector);
  const { ofWhole, ofTwoWords, ofBest, unknown } = searchRules.limits;
  const rarity = (term) => Math.log(1 + elements.length / ((postings.get(term)?.length ?? 0) + 1));
  const scores = new Map();
  const shares = new Map();
  let whole = 0;
  const words = termsOf(query);
  for (const spellings of words) {
    const importance = postings.has(spellings[0]) ? rarity(spellings[0]) : unknown;
    const matched = new Set();
    whole += importance;
    for (const term of spellings) {
      for (const [item, weight] of (postings.get(term) ?? []).map((each) => each.split(":").map(Number))) {
        scores.set(item, (scores.get(item) ?? 0) + rarity(term) * Math.sqrt(weight));
        matched.add(item);
      }
    }
    for (const item of matched) shares.set(item, (shares.get(item) ?? 0) + importance);
  }
  const needed = Math.max(ofWhole, (ofTwoWords * 2) / Math.max(words.length, 2));
  const least = Math.max(needed * whole, ofBest * [...shares.values()].reduce((a, b) => Math.max(a, b), 0));
  const rank = (item) => Math.floor(1000 * scores.get(item) * shares.get(item));
  const found = [...scores.keys()].filter((item) => shares.get(item) >= least);
  return found.sort((a, b) => rank(b) - rank(a) || a - b).map((item) => elements[item]);
}

// `warningOf` says why an element must not be read as a fact, if it must not.
function showBest(list, found, warningOf) {
  const add = (parent, tag, textContent, more) => parent.appendChild(Object.assign(document.createElement(tag), { textContent }, more));
  const entries = found.slice(0, searchRules.most).map((element) => {
    const entry = document.createElement("li");
    const [nameAt, textAt] = element.matches(".claim") ? ["code", ".statement"] : element.matches(".fault") ? [".title", ".summary"] : [null, "[data-searched]"];
    const name = nameAt ? element.querySelector(nameAt).textContent : element.closest("[data-group]").dataset.group;
    add(add(entry, "a", "", { href: `#${element.id}` }), element.matches(".fault") ? "span" : "code", name);
    entry.append(" ", element.querySelector(textAt).textContent, " ");
    if (warningOf(element)) add(entry, "span", warningOf(element), { className: "badge refuted" });
    return entry;
  });
  list.querySelector("ol").replaceChildren(...entries);
  list.hidden = !entries.length;
}
