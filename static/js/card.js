// The fields beside a card. Each is a <form data-saves-itself> in a live region, and is morphed by two kinds of answer:
// the one to its own save, and the region's refresh. Neither may take away what its person is typing.
const fieldOf = (form) => form.querySelector(".field :is(input, select)");

// The form whose own answer is being swapped in.
let answered = null;

// A select keeps the focus after a choice, and should still follow the card, as when an agent moves it on.
const IN_HAND_FIELD = CSS.supports("selector(:open)") ? "input:focus, select:open" : ":focus";

const isInUse = (form) =>
  form.matches("[data-unsaved], .htmx-request") || fieldOf(form).matches(IN_HAND_FIELD) || isEdited(fieldOf(form));
const wasChangedSinceSent = (form) => fieldOf(form).value !== form.sentValue;

Idiomorph.defaults.callbacks.beforeNodeMorphed = (node) => {
  const form = node.closest?.("[data-saves-itself]");
  if (!form) return true;
  // A form that is spared keeps its hash too, so a colleague's change meanwhile is a clash and not lost.
  if (form !== answered) return node !== form || !isInUse(form);
  return node !== fieldOf(form) || !wasChangedSinceSent(form);
};

on("htmx:beforeSend", "[data-saves-itself]", (form) => (form.sentValue = fieldOf(form).value));
on("htmx:beforeSwap", "[data-saves-itself]", (form) => (answered = form));
on("htmx:afterRequest", "[data-saves-itself]", (form, { detail }) => {
  answered = null;
  if (!detail.successful) form.toggleAttribute("data-unsaved", true);
  // After a clash, the next save would overrule a colleague before the clash had been read.
  const sendsAgain = form.isWaiting && !form.matches("[data-unsaved]");
  form.isWaiting = false;
  if (sendsAgain) setTimeout(() => form.requestSubmit());
});

// A change made while the last one is on its way waits for the answer, which brings the hash that it needs.
// htmx would otherwise see the event first, and drop it.
document.addEventListener(
  "submit",
  ({ target: form }) => {
    if (form.matches("[data-saves-itself].htmx-request")) form.isWaiting = wasChangedSinceSent(form);
  },
  { capture: true },
);

// The browser itself refused it, as it does half a date.
document.addEventListener(
  "invalid",
  ({ target }) => target.closest("[data-saves-itself]")?.toggleAttribute("data-unsaved", true),
  { capture: true },
);

on("reset", "[data-saves-itself]", (form) => {
  form.removeAttribute("data-unsaved");
  // Some browsers leave the focus in the field when a button is pressed.
  fieldOf(form).blur();
  refreshLive();
});
