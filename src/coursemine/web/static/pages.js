// Small comforts. Every page also works without this script.
"use strict";

const byId = (id) => document.getElementById(id);

document.addEventListener("input", ({ target }) => {
  if (target.type === "range") target.parentElement.querySelector("output").value = target.value;
  if (target.dataset.finds) find(byId(target.dataset.finds), target.value.trim().toLowerCase());
});

function find(list, text) {
  for (const entry of list.querySelectorAll(".tick, tbody tr")) {
    entry.hidden = !entry.textContent.toLowerCase().includes(text);
  }
}

for (const part of document.querySelectorAll("[data-not-live]")) {
  part.addEventListener("change", (event) => event.stopPropagation());
}

// What is being predicted cannot also be known.
function hideTarget() {
  for (const field of document.querySelectorAll("[data-column]")) {
    field.hidden = field.dataset.column === byId("f-target")?.value;
  }
}
byId("f-target")?.addEventListener("change", hideTarget);
hideTarget();

// An address is easier to read and to share without its empty parameters.
document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (detail.verb !== "get") return;
  const given = [...detail.formData].filter(([, value]) => value !== "");
  for (const name of new Set(detail.formData.keys())) detail.formData.delete(name);
  for (const [name, value] of given) detail.formData.append(name, value);
});

// The filters are replaced along with the answer, and stay as open or closed as they were.
document.addEventListener("htmx:oobBeforeSwap", ({ detail }) => {
  const fresh = detail.target.id === "filters" && detail.fragment.querySelector("#filters");
  if (fresh) fresh.open ||= detail.target.open;
});

document.addEventListener("htmx:sendError", () => (byId("offline").hidden = false));
document.addEventListener("htmx:afterSwap", ({ target }) => {
  byId("offline").hidden = true;
  target.querySelector("[data-at-once]")?.click();
});

// The controls change the address after the page has loaded.
document.querySelector("footer form").addEventListener("submit", ({ target }) => {
  target.elements.next.value = location.pathname + location.search;
});

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!menu.contains(except)) menu.open = false;
  }
}
document.addEventListener("click", ({ target }) => closeMenus(target));
document.addEventListener("keydown", ({ key, target }) => {
  if (key !== "Escape") return;
  target.closest(".menu")?.querySelector("summary").focus();
  closeMenus(null);
});

const here = document.querySelector(".links [aria-current]");
if (here) here.parentElement.scrollLeft = here.offsetLeft - 60;

const upload = byId("upload");
if (upload) {
  const [files, sent, drop] = [byId("files"), byId("sent"), upload.querySelector(".drop")];

  files.addEventListener("change", () => {
    const bytes = [...files.files].reduce((sum, file) => sum + file.size, 0);
    const fits = bytes <= upload.dataset.mostMegabytes * 2 ** 20;
    files.setCustomValidity(fits ? "" : upload.dataset.tooLarge);
    if (files.files.length) upload.requestSubmit();
  });

  // The whole window takes the drop: beside the box, the browser would open the file instead.
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    drop.classList.add("over");
  });
  document.addEventListener("dragleave", () => drop.classList.remove("over"));
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    drop.classList.remove("over");
    files.files = event.dataTransfer.files;
    files.dispatchEvent(new Event("change"));
  });

  upload.addEventListener("htmx:xhr:progress", ({ target, detail }) => {
    if (target !== upload) return;
    sent.value = detail.total ? detail.loaded / detail.total : 0;
    sent.hidden = sent.value === 1;
  });
  upload.addEventListener("htmx:afterRequest", () => (sent.hidden = true));
}
