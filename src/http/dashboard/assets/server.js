// Requests. Each carries the session's cookie and its proof, which only this origin can read.

const PROOF = "proof";

export class Refusal extends Error {
  /** @param {number} status @param {string} cause @param {string} [fix] */
  constructor(status, cause, fix) {
    super(cause);
    Object.assign(this, { status, fix });
  }
}

/** @param {string} path @param {RequestInit} [options] @returns {Promise<Response>} */
export async function request(path, options = {}) {
  const headers = { ...options.headers, "X-CSRF-Token": localStorage.getItem(PROOF) ?? "" };
  const response = await fetch(path, { ...options, headers }).catch((error) => {
    throw options.signal?.aborted
      ? error
      : new Refusal(0, "the daemon does not answer", "check that `talaria run` is running");
  });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("signedout"));
  const { error } = await response.json().catch(() => ({}));
  throw new Refusal(response.status, ...(error?.message ?? `the daemon answered ${response.status}`).split(". Fix: "));
}

/** @param {Record<string, unknown>} fields @returns {string} The query that names those with a value, with its `?`. */
export function query(fields) {
  const text = new URLSearchParams(
    Object.entries(fields).filter(([, value]) => value != null && value !== ""),
  ).toString();
  return text && `?${text}`;
}

/** @param {string} path @param {Record<string, unknown>} [fields] @returns {Promise<any>} */
export async function get(path, fields = {}) {
  return (await request(path + query(fields))).json();
}

/** @param {string} path @param {unknown} [body] @returns {Promise<any>} */
export async function post(path, body = {}) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return (await request(path, options)).json().catch(() => ({}));
}

/** @param {string} code @returns {Promise<void>} */
export async function signIn(code) {
  localStorage.setItem(PROOF, (await post("/dashboard/sign-in", { code })).proof);
}

/** @returns {Promise<void>} */
export async function signOut() {
  await post("/dashboard/sign-out");
  localStorage.removeItem(PROOF);
  dispatchEvent(new Event("signedout"));
}
