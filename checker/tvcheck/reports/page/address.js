// The address holds the place and the filters, as in #results?status=fail&op=add, so that links,
// Reload and Back all work. They follow the "#", since a server may have signed the query.
let listed = null;

function readAddress() {
  const [, place, filters] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  return { place, filters: new URLSearchParams(filters) };
}

const addressOf = (place, filters) => `#${place}${String(filters) && "?"}${filters}`;

// A link to a part of the page keeps the filters.
function placeLink(place, text) {
  const link = make("a", { href: addressOf(place, listed ?? "") }, text);
  link.dataset.place = place;
  return link;
}

function showAddress() {
  putInForm(readAddress().filters);
  const filters = String(filtersInForm());
  if (filters !== listed) {
    listed = filters;
    filterList();
  }
  for (const link of document.querySelectorAll("a[data-place]")) link.href = addressOf(link.dataset.place, filters);
  for (const button of document.querySelectorAll(".tally button")) {
    button.ariaPressed = form.elements[button.dataset.filter].value === button.dataset.value;
  }
  const { place } = readAddress();
  for (const cause of causes) cause.classList.toggle("target", cause.id === place);
  const target = find(".cause.target");
  if (target) target.open = true;
}

function goToPlace() {
  const element = document.getElementById(readAddress().place);
  element?.querySelector("summary, h2")?.focus({ preventScroll: true });
  element?.scrollIntoView();
}

// All the keystrokes of one search make one step of the history.
function visit(place, filters, isTyping = false) {
  const address = addressOf(place, filters);
  const isSameStep = address === location.hash || (isTyping && history.state?.isTyping);
  history[isSameStep ? "replaceState" : "pushState"]({ isTyping }, "", address);
  showAddress();
}

function list(choices) {
  visit("results", new URLSearchParams(choices));
  goToPlace();
}

function onArrival() {
  showAddress();
  // On a return to a step, the browser restores how far it was scrolled.
  if (history.state) return;
  history.replaceState({ isTyping: false }, "");
  goToPlace();
}

addEventListener("popstate", onArrival);
addEventListener("pageshow", onArrival);
form.addEventListener("input", (event) => visit("results", filtersInForm(), event.target === search));
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", (event) => {
  event.preventDefault();
  if (listed) visit(readAddress().place, "");
});
document.addEventListener("click", (event) => {
  const { place, filter, value } = event.target.closest("[data-place], [data-filter]")?.dataset ?? {};
  if (filter) list({ [filter]: value });
  if (place && isPlainKey(event) && !event.shiftKey) {
    event.preventDefault();
    visit(place, listed);
    goToPlace();
  }
});
