on("click", "[data-edit]", (button) => {
  if (button.form.classList.toggle("editing")) button.form.querySelector(".when-editing :is(textarea, input)")?.focus();
});

document.addEventListener("keydown", (event) => {
  if (event.metaKey || event.ctrlKey || event.altKey) return;
  // Enter in a one-line field would press the form's first button, which approves.
  if (event.key === "Enter" && event.target.matches(".inbox-detail input")) event.preventDefault();
  if (event.target.closest("input, textarea, select") || document.querySelector("form.editing")) return;
  const rows = [...document.querySelectorAll(".inbox-row")];
  const step = { j: 1, k: -1 }[event.key];
  if (step) rows[rows.findIndex((row) => row.hasAttribute("aria-current")) + step]?.click();
});

document.querySelector(".inbox-row[aria-current]")?.scrollIntoView({ block: "nearest" });

// The buttons change under the pointer, so the second click of a double click decides nothing.
on("click", ".decide button", (_, event) => event.detail > 1 && event.preventDefault());
