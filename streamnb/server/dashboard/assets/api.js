// Calls to the server. A token is kept for this tab only.

const TIMEOUT = 15000;

export class Refusal extends Error {
  /** `status` is 0 when no answer came. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const token = {
  get: () => sessionStorage.getItem("token"),
  // A header cannot carry other characters, and no token has them, so let the server refuse it.
  set: (value) => sessionStorage.setItem("token", value.replace(/[^!-~]/g, "?")),
};

export async function call(path, body) {
  const headers = {
    ...(token.get() && { Authorization: `Bearer ${token.get()}` }),
    ...(body && { "Content-Type": "application/json" }),
  };
  const request = {
    method: body ? "POST" : "GET",
    headers,
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT),
  };
  const response = await fetch(`v1/${path}`, request).catch(() => {
    throw new Refusal(0, "The server does not answer");
  });
  const answer = await response.json().catch(() => null);
  if (!response.ok || !answer)
    throw new Refusal(response.status, answer?.detail ?? `The server answered ${response.status}`);
  return answer;
}
