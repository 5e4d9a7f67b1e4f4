// Comforts of the lists of students. They also work without this script.
"use strict";

document.addEventListener("click", async ({ target }) => {
  if (!target.dataset.copies) return;
  const field = document.getElementById(target.dataset.copies);
  field.select();
  // Over plain http there is no clipboard, and the selection is left to copy.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(field.value);
  target.textContent = target.dataset.done;
});

document.addEventListener("change", ({ target }) => {
  if ("sends" in target.dataset && target.files.length) target.form.requestSubmit();
});
