// Shows only the targets that are ticked. What belongs to some targets names their columns in data-on.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const targetBoxes = all("#targets input");
const columnStyle = document.head.appendChild(document.createElement("style"));
const chosenColumns = () => targetBoxes.flatMap((box, column) => (box.checked ? [column] : []));
const MARKS = { differs: "!", undecided: "?" };

function showColumns(chosen) {
  if (!targetBoxes.length) return;
  const others = targetBoxes.flatMap((box, column) => (box.checked ? [] : [column]));
  const hidden = others.map((column) => `.row > :nth-child(${column + 2})`);
  hidden.push("[data-of-all]", `[data-on]${chosen.map((column) => `:not([data-on~="${column}"])`).join("")}`);
  const rule = others.length ? `${hidden.join(",")} { display: none !important; }` : "";
  if (rule === columnStyle.textContent) return;
  columnStyle.textContent = rule;
  document.querySelector(".matrix").style.setProperty("--targets", chosen.length);
  document.documentElement.classList.toggle("many", chosen.length > 3);
  nameTargets(document);
  all("[data-agreements]").forEach((cell) => markCell(cell, chosen));
}

function nameTargets(root) {
  if (!targetBoxes.length) return;
  for (const list of all("[data-who]", root)) {
    const boxes = list.dataset.who.split(" ").filter(Boolean).map((column) => targetBoxes[column]);
    const names = boxes.filter((box) => box.checked).map((box) => box.parentElement.textContent.trim());
    list.dataset.whole ??= list.textContent;
    list.textContent = names.length < boxes.length ? [list.dataset.first, ...names].filter(Boolean).join(", ") : list.dataset.whole;
  }
}

// A cell of a behaviour table has the worst mark among the targets that are shown.
function markCell(cell, chosen) {
  const own = cell.dataset.agreements.split(" ");
  cell.className = Object.keys(MARKS).find((name) => chosen.some((column) => own[column] === name)) ?? "agreed";
  for (const mark of all(".voice i", cell)) mark.textContent = MARKS[cell.className] ?? "";
}
