// Signing in and out, where the service asks for keys.
import { get, post } from "./api.js";
import { button, card, element, field, form, load } from "./dom.js";

function signIn() {
  const key = element("input", {
    type: "password",
    required: true,
    autocomplete: "current-password",
  });
  const outcome = element("div");
  const submit = () =>
    load(outcome, () => post("session", { key: key.value }).then(() => location.reload()), {
      retry: false,
    });
  const hint = "Your administrator makes it for you.";
  return card(
    "Sign in",
    form(submit, field("Your key", key, hint), element("button.main", {}, "Sign in")),
    outcome,
  );
}

/** The form to sign in with, or nothing if there is no need. */
export async function signInForm() {
  const { needs_key, name } = await get("session");
  if (!needs_key) return null;
  // The key says who the reviewer is.
  const signOut = () => post("session", { key: null }).then(() => location.reload());
  document.querySelector("header label").hidden = true;
  document.querySelector("header button")?.remove();
  if (!name) return signIn();
  document.querySelector("header").append(button(`Sign out ${name}`, signOut));
  return null;
}
