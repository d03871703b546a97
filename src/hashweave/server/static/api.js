// Requests to the server. A failure becomes an Error whose message is fit to show.
const RETRY_MILLISECONDS = 300;

export const refusals = new EventTarget();

export const hasToken = () => sessionStorage.getItem("token") !== null;

// A header can hold little but ASCII. Other letters make a wrong token, not a failed request.
export const useToken = (token) => sessionStorage.setItem("token", token.trim().replace(/[^!-~]/g, "?"));

function unanswered(error) {
  throw error.name === "AbortError" ? error : new Error("The server does not answer. Is it still running?");
}

export async function call(path, options = {}) {
  const token = hasToken() && { Authorization: `Bearer ${sessionStorage.getItem("token")}` };
  const response = await fetch(path, { ...options, headers: { ...options.headers, ...token } }).catch(unanswered);
  if (response.ok) return response;
  if (response.status === 401) refusals.dispatchEvent(new Event("token"));
  const { detail } = await response.json().catch(() => ({}));
  const message = response.status === 401 ? "The server asks for its token." : detail;
  const fallback = `The server failed to answer (status ${response.status}). Try again.`;
  throw Object.assign(new Error(message ?? fallback), { status: response.status });
}

// Whole numbers beyond 2^53 would lose digits as numbers, so they stay as they were written.
const exact = (key, value, context) =>
  (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER ? context?.source ?? value : value);

const parsed = async (response) => JSON.parse(await response.text().catch(unanswered), exact);

// While the server is at work it answers 202, which goes to `report`, and is asked again.
async function awaited(path, options, report) {
  for (;;) {
    const response = await call(path, options);
    if (response.status !== 202) return response;
    const work = await parsed(response);
    report?.(work);
    await new Promise((resume) => setTimeout(resume, RETRY_MILLISECONDS));
  }
}

function fetched(path, parameters = {}, { signal, report } = {}) {
  const query = String(new URLSearchParams(parameters));
  return awaited(query ? `${path}?${query}` : path, { signal }, report);
}

export const get = async (...request) => parsed(await fetched(...request));

export const getFile = async (...request) => (await fetched(...request)).blob().catch(unanswered);

export async function post(path, body, signal) {
  const content = body instanceof FormData
    ? { body }
    : { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  return parsed(await awaited(path, { method: "POST", signal, ...content }));
}
