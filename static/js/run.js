// Shows a reply while it is being written. Everything that is saved arrives by refreshing the page's live region.
let written = "";

function showWritten() {
  const place = document.querySelector("[data-written-by]");
  if (place) place.textContent = written;
  else written = "";
}

document.addEventListener("text-written", ({ detail: { delta, starts_over } }) => {
  written = (starts_over ? "" : written) + delta;
  // Text that has been saved stays until the refresh brings it.
  if (written) showWritten();
});
document.addEventListener("htmx:afterSwap", showWritten);
document.querySelector("[data-scroll-here]")?.scrollIntoView({ block: "end" });
