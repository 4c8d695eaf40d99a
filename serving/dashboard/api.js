// The service's public routes.

export const address = (route, query = {}) => `../${route}?${new URLSearchParams(query)}`;
export const reviewer = () => document.querySelector("#reviewer").value.trim() || "anonymous";

async function call(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The service does not answer. Check the connection, and try again.");
  });
  const reply = await response.json().catch(() => ({}));
  if (response.ok) return reply;
  const message = reply.error ?? `The service failed with the code ${response.status}.`;
  throw new Error(message.replace(/^records\[0\], field /, "The field "));
}

export const get = (route, query) => call(address(route, query));

export const post = (route, body) =>
  call(address(route), {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  });

export const upload = (file, options) =>
  call(address("uploads", { name: file.name, ...options }), {
    method: "POST",
    headers: { "content-type": "application/octet-stream" },
    body: file,
  });

/** The answer for one record. */
export async function ask(route, model, record, rest = {}) {
  return (await post(route, { model: model.name, records: [record], ...rest })).predictions[0];
}

/** Gives the function that sends the label. To call that again stores nothing twice. */
export function labelling(model, record, label, answer) {
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  // A text or a scenario is one case, however often it is asked about.
  const prediction_id = model.content_is_identity ? undefined : answer?.id;
  const labels = [{ record, label, prediction_id, key }];
  const body = { model: model.name, reviewer: reviewer(), labels };
  return () => post("feedback", body);
}

export const request = (model, action, rest = {}) =>
  post("jobs", { model, action, who: reviewer(), ...rest });

/** Calls `step` now and then again and again, until it gives false or the page is left. */
export async function poll(signal, step, milliseconds = 1000) {
  while (!signal.aborted && (await step()) !== false) {
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
  }
}
