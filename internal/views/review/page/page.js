"use strict";
const search = document.getElementById("search");
const sides = document.getElementById("sides");
const lower = (node) => node.textContent.toLowerCase();
const objects = [...document.querySelectorAll(".object")].map((element) => ({
  element,
  link: document.querySelector(`nav a[href="#${element.id}"]`),
  name: lower(element.parentElement.firstElementChild) + " " + lower(element.firstElementChild),
  rows: [...element.querySelectorAll("tr")].map((row) => ({ row, text: lower(row.cells[1]) + "\n" + lower(row.cells[3]) })),
}));

function filter() {
  const query = search.value.trim().toLowerCase();
  let found = 0;
  for (const { element, link, name, rows } of objects) {
    let matches = name.includes(query);
    for (const { row, text } of rows) {
      matches = row.classList.toggle("match", query !== "" && text.includes(query)) || matches;
    }
    element.hidden = link.hidden = !matches;
    found += matches;
  }
  for (const owner of document.querySelectorAll(".owner, nav details")) {
    owner.hidden = !owner.querySelector(".object:not([hidden]), a:not([hidden])");
  }
  document.getElementById("found").value = query === "" ? "" : `${found} of ${objects.length} objects`;
}

search.addEventListener("input", filter);
sides.addEventListener("change", () => document.body.classList.toggle("stacked", !sides.checked));
for (const { element, link } of objects) {
  link.addEventListener("click", () => (element.open = true));
}
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});
