// Shows each provider's defaults as placeholders.
const hints = JSON.parse(document.querySelector("#provider-hints").textContent);
const provider = document.querySelector("[name=provider]");

function showHints() {
  for (const [name, hint] of Object.entries(hints[provider.value] ?? {})) provider.form.elements[name].placeholder = hint;
}

provider.addEventListener("change", () => {
  // These belonged to the provider chosen before.
  for (const name of ["base_url", "context_tokens", "max_output_tokens"]) provider.form.elements[name].value = "";
  showHints();
});
showHints();

on("change", "[data-fills]", (list) => (list.form.elements[list.dataset.fills].value = list.value));
