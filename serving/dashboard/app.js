// Shows the page that the address names.
import { element, load } from "./dom.js";
import { data } from "./pages/data.js";
import { fall } from "./pages/fall.js";
import { models } from "./pages/models.js";
import { overview } from "./pages/overview.js";
import { review } from "./pages/review.js";
import { severity } from "./pages/severity.js";
import { sites } from "./pages/sites.js";
import { type } from "./pages/type.js";
import { signInForm } from "./session.js";

const PAGES = {
  overview: ["Overview", overview],
  sites: ["Sites", sites],
  fall: ["Fall risk", fall],
  severity: ["Severity", severity],
  type: ["Accident type", type],
  review: ["Review", review],
  models: ["Models", models],
  data: ["Data", data],
};

const [nav, main, reviewer] = ["nav", "main", "#reviewer"].map((one) =>
  document.querySelector(one),
);
let leaving = new AbortController();

function show() {
  const [wanted, query] = location.hash.slice(1).split("?");
  const name = Object.hasOwn(PAGES, wanted) ? wanted : "overview";
  const [title, page] = PAGES[name];
  leaving.abort();
  leaving = new AbortController();
  document.title = `${title} · siterisk`;
  nav.replaceChildren(
    ...Object.entries(PAGES).map(([key, [words]]) =>
      element("a", { href: `#${key}`, "aria-current": key === name && "page" }, words),
    ),
  );
  const body = element("div");
  main.replaceChildren(element("h1", {}, title), body);
  const shown = { name, query: new URLSearchParams(query), signal: leaving.signal };
  load(body, async () => (await signInForm()) ?? page(shown));
}

reviewer.value = localStorage.getItem("reviewer") ?? "";
reviewer.addEventListener("input", () => localStorage.setItem("reviewer", reviewer.value));
addEventListener("hashchange", () => {
  show();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
show();
