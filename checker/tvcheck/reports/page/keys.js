// The keys, the theme and the buttons that copy a command.
const root = document.documentElement.dataset;

function switchTheme() {
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
  try {
    sessionStorage.theme = root.theme;
  } catch {
    // A sandboxed page has no storage, and forgets its theme.
  }
}

function restoreTheme() {
  try {
    if (sessionStorage.theme) root.theme = sessionStorage.theme;
  } catch {
    // As above.
  }
}

const focusedCause = () => causes.findIndex((cause) => cause.contains(document.activeElement));

function stepCause(step) {
  const at = focusedCause();
  causes[at < 0 ? 0 : at + step]?.querySelector("summary").focus();
}

async function copy(button) {
  const text = button.dataset.command;
  let isCopied = true;
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // A page served over plain HTTP, as a CI server's often is, has no `navigator.clipboard`.
    const field = make("textarea", { className: "unseen", value: text });
    button.after(field);
    field.select();
    isCopied = document.execCommand("copy");
    field.remove();
    button.focus();
  }
  button.dataset.label ??= button.textContent;
  button.textContent = find("#said").textContent = isCopied ? "Copied" : "The browser forbids copying";
  setTimeout(() => {
    button.textContent = button.dataset.label;
    find("#said").textContent = "";
  }, 2000);
}

const KEYS = {
  "/": () => search.focus(),
  j: () => stepCause(1),
  k: () => stepCause(-1),
  c: () => causes[focusedCause()]?.querySelector(".copy").click(),
  t: switchTheme,
};

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input, select");
  if (event.key === "Escape") {
    form.reset();
    if (isTyping) find("#results h2").focus({ preventScroll: true });
  } else if (!isTyping && isPlainKey(event) && Object.hasOwn(KEYS, event.key)) {
    event.preventDefault();
    KEYS[event.key]();
  }
});
document.addEventListener("click", (event) => event.target.matches(".copy") && copy(event.target));
find("#theme").onclick = switchTheme;
