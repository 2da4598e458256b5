// A button that reloads the page must not lose what was typed in the page's other forms.
// That is kept in this tab, and put back when its form is next shown.
// A <form data-composer> is kept however the page is left. A <form data-draft> is left to drafts.js.
(() => {
  const PREFIX = "typed ";
  const NOT_KEPT = "[type=password], [type=file], [autocomplete=one-time-code], [data-submit-on-change]";

  const keptForms = () => document.querySelectorAll(".frame form[method=post]:not([data-draft], [data-submit-on-change])");
  const fieldsOf = (form) => [...form.querySelectorAll("textarea, select, input:not([type=hidden])")];
  const hashesOf = (form) => form.querySelector("input[name=shown]");
  const isTick = (field) => field.matches("[type=checkbox], [type=radio]");

  // Forms that post to one address differ in their fields, or in the row that a hidden field names.
  function formKey(form) {
    const address = new URL(form.getAttribute("action") ?? "", location).pathname;
    const hidden = [...form.querySelectorAll("[type=hidden]:not([name=csrfmiddlewaretoken], [name=shown])")];
    const names = new Set(fieldsOf(form).map((field) => field.name));
    return PREFIX + JSON.stringify([address, ...names, ...hidden.map((field) => field.value)]);
  }

  function fieldKey(field) {
    const namesakes = fieldsOf(field.form).filter((other) => other.name === field.name);
    return `${field.name} ${isTick(field) ? field.value : namesakes.indexOf(field)}`;
  }

  function read(field) {
    if (isTick(field)) return field.checked;
    return field.matches("select") ? [...field.selectedOptions].map((option) => option.value) : field.value;
  }

  function write(field, value) {
    if (isTick(field)) field.checked = value;
    else if (field.matches("select")) for (const option of field.options) option.selected = value.includes(option.value);
    else field.value = value;
  }

  function keep(form) {
    const fields = unsavedFields(form).filter((field) => !field.matches(NOT_KEPT));
    if (!fields.length) return;
    const values = Object.fromEntries(fields.map((field) => [fieldKey(field), read(field)]));
    sessionStorage.setItem(formKey(form), JSON.stringify({ values, hashes: hashesOf(form)?.value }));
  }

  function putBack(form) {
    const kept = JSON.parse(sessionStorage.getItem(formKey(form)));
    if (!kept) return;
    sessionStorage.removeItem(formKey(form));
    const fields = fieldsOf(form).filter((field) => fieldKey(field) in kept.values);
    for (const field of fields) write(field, kept.values[fieldKey(field)]);
    const edited = fields.filter(isEdited);
    for (const field of edited) {
      field.closest("details")?.toggleAttribute("open", true);
      field.dispatchEvent(new Event("input", { bubbles: true }));
    }
    if (edited.length && hashesOf(form)) {
      putBackHashes(hashesOf(form), kept.hashes, edited);
      sayUnsaved(form);
    }
  }

  // The text was typed over the value shown then. If a colleague has changed that since, saving must be a clash.
  function putBackHashes(input, keptHashes, fields) {
    if (!input.value.startsWith("{") || !keptHashes?.startsWith("{")) return;
    const hashes = JSON.parse(input.value);
    for (const [name, hash] of Object.entries(JSON.parse(keptHashes))) {
      // A form's prefix is in its fields' names, and not in the hashes.
      if (fields.some((field) => field.name === name || field.name.endsWith(`-${name}`))) hashes[name] = hash;
    }
    input.value = JSON.stringify(hashes);
  }

  // On a page that has just loaded, the text would pass for what is stored.
  function sayUnsaved(form) {
    const note = Object.assign(document.createElement("span"), { className: "pill waiting", textContent: "Not saved" });
    form.querySelector("button:not([type=button], .unseen)")?.before(note);
  }

  // The form or button that is taking the browser to another page.
  let pressed = null;
  // On the window, so that whatever cancels a submit has had its turn.
  addEventListener("submit", (event) => {
    if (!event.defaultPrevented) pressed = event.target;
  });
  document.addEventListener("htmx:beforeOnLoad", ({ detail: { elt, xhr } }) => {
    if (xhr.getResponseHeader("HX-Redirect") || xhr.getResponseHeader("HX-Refresh")) pressed = elt.closest("form") ?? elt;
  });

  addEventListener("pagehide", () => {
    for (const form of keptForms()) {
      sessionStorage.removeItem(formKey(form));
      if (form !== pressed && (pressed || form.matches("[data-composer]"))) keep(form);
    }
    pressed = null;
  });

  // After the page's own scripts, which may be listening for input.
  document.addEventListener("DOMContentLoaded", () => keptForms().forEach(putBack));

  // The next person to sign in on this tab must not be shown the last one's text.
  if (location.pathname.startsWith("/accounts/login/")) {
    for (const key of Object.keys(sessionStorage)) if (key.startsWith(PREFIX)) sessionStorage.removeItem(key);
  }
})();
