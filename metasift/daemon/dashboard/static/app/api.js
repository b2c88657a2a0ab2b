// Calls to the daemon, each with the token that has the right it needs.
// Tokens stay in this tab's session storage, and travel only in the Authorization header.

const STORED = "metasift-tokens";
const byRight = new Map(); // to a token, which is "" where the daemon asks for none

export const may = (right) => byRight.has(right);
export const usesTokens = () => byRight.get("read") !== "";

/** Show the current page anew. */
export const refresh = () => dispatchEvent(new Event("refresh"));

export async function restoreTokens() {
  const stored = JSON.parse(sessionStorage.getItem(STORED)) ?? [];
  for (const token of [...stored, ""]) await addToken(token);
}

/** Returns the rights that the token gives, which are none if it is wrong. */
export async function addToken(token) {
  if (/[^!-~]/.test(token)) return [];
  const { rights } = await decode(await request("GET", "v1/rights", token));
  for (const right of rights) byRight.set(right, token);
  if (token) sessionStorage.setItem(STORED, JSON.stringify([...new Set(byRight.values())]));
  return rights;
}

export function signOut() {
  byRight.clear();
  sessionStorage.removeItem(STORED);
  refresh();
}

export async function get(path, query = {}) {
  const search = new URLSearchParams(query).toString();
  return decode(await call("read", "GET", search ? `${path}?${search}` : path));
}

export const getBytes = async (path) => (await call("read", "GET", path)).blob();

export async function send(right, method, path, body) {
  return decode(await call(right, method, path, JSON.stringify(body)));
}

/** A null label retracts. */
export const giveLabel = (id, label) => send("label", "POST", "v1/feedback", { id, label });

async function call(right, method, path, body) {
  try {
    return await request(method, path, byRight.get(right), body);
  } catch (error) {
    if (error.cause === 401 && may(right)) signOut();
    throw error;
  }
}

async function request(method, path, token, body) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(path, { method, headers, body, cache: "no-store" }).catch(() => {
    throw new Error("The daemon does not answer.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.error ?? `HTTP status ${response.status}`, { cause: response.status });
}

/** A whole number too large for JavaScript, such as an account number, keeps its digits. */
async function decode(response) {
  return JSON.parse(await response.text(), (_, value, context) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) ? (context?.source ?? value) : value,
  );
}
