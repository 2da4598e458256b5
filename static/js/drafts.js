// Keeps what is typed about an item in this tab, so that a reload or a look at another item loses nothing.
const typedIn = (form) => [...form.elements].filter((field) => field.matches("textarea, select, input:not([type=hidden])"));

on("input", "form[data-draft]", (form) => {
  const values = Object.fromEntries(typedIn(form).map((field) => [field.name, field.value]));
  sessionStorage.setItem(`draft ${form.dataset.draft}`, JSON.stringify({ values, isEditing: form.matches(".editing") }));
});

document.addEventListener("pane-shown", ({ detail }) => {
  for (const key of Object.keys(sessionStorage)) if (detail.settled && key.startsWith(`draft ${detail.settled}`)) sessionStorage.removeItem(key);
  const form = document.querySelector("form[data-draft]");
  const draft = form && JSON.parse(sessionStorage.getItem(`draft ${form.dataset.draft}`));
  if (!draft) return;
  for (const field of typedIn(form)) field.value = draft.values[field.name] ?? field.value;
  if (draft.isEditing) form.classList.add("editing");
});
