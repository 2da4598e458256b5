// A reviewer selects a passage of the proposal, quotes it, and writes a note on it for the send-back.
const passageList = () => document.querySelector("#passages");
const passagesKey = () => `passages ${passageList().closest("form").dataset.draft}`;

function selectedPassage() {
  const selection = getSelection();
  const isInProposal = (node) => node?.parentElement?.closest("[data-quotable]");
  return isInProposal(selection.anchorNode) ? selection.toString().trim() : "";
}

function addPassage(quote, note = "") {
  const row = document.querySelector("#new-passage").content.firstElementChild.cloneNode(true);
  row.querySelector("[name=quote]").value = row.querySelector("q").textContent = quote;
  row.querySelector("[name=quote_note]").value = note;
  passageList().append(row);
  return row;
}

// Like the rest of the form, they outlast a reload or a look at another item.
function keepPassages() {
  const fields = (row) => [row.querySelector("[name=quote]").value, row.querySelector("[name=quote_note]").value];
  sessionStorage.setItem(passagesKey(), JSON.stringify([...passageList().children].map(fields)));
}

document.addEventListener("selectionchange", () => {
  const button = document.querySelector("[data-quote]");
  if (button) button.hidden = !selectedPassage();
});
// Otherwise pressing the button would end the selection first.
on("mousedown", "[data-quote]", (_, event) => event.preventDefault());
on("click", "[data-quote]", () => {
  const quote = selectedPassage();
  if (!quote) return;
  addPassage(quote).querySelector("[name=quote_note]").focus();
  keepPassages();
});
on("click", "[data-remove-passage]", (button) => {
  button.closest(".passage").remove();
  keepPassages();
});
on("input", "#passages", keepPassages);

document.addEventListener("pane-shown", ({ detail }) => {
  if (detail.settled) sessionStorage.removeItem(`passages ${detail.settled}`);
  if (!passageList() || passageList().children.length) return;
  for (const [quote, note] of JSON.parse(sessionStorage.getItem(passagesKey())) ?? []) addPassage(quote, note);
});
