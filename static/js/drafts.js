// Keeps what is typed about an item in this tab, so that a reload or a look at another item loses nothing.
const draftKey = (item) => `draft ${item}`;
const readDraft = (form) => JSON.parse(sessionStorage.getItem(draftKey(form.dataset.draft)));
const writeDraft = (form, draft) => sessionStorage.setItem(draftKey(form.dataset.draft), JSON.stringify(draft));

// Only the fields that were typed in are kept, so a colleague's edit of the others still shows.
on("input", "form[data-draft]", (form, { target }) => {
  const values = readDraft(form)?.values ?? {};
  if (target !== form && target.type !== "checkbox" && !target.closest("#passages")) values[target.name] = target.value;
  writeDraft(form, { values, shown: form.elements.shown?.value, isEditing: form.matches(".editing") });
});

document.addEventListener("pane-shown", ({ detail }) => {
  if (detail.settled) sessionStorage.removeItem(draftKey(detail.settled));
  const form = document.querySelector("form[data-draft]");
  const draft = form && readDraft(form);
  if (!draft) return;
  // The hashes say which values the draft was typed over. A refused form has shown its person newer ones.
  const hashes = form.elements.shown;
  if (form.closest("[data-refused]")) writeDraft(form, { ...draft, shown: hashes?.value });
  else if (hashes && draft.shown) hashes.value = draft.shown;
  for (const [name, value] of Object.entries(draft.values)) {
    if (form.elements[name]) form.elements[name].value = value;
  }
  if (draft.isEditing) form.classList.add("editing");
});
