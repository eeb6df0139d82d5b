import { signal } from "@preact/signals";

const BASE = "api/integration/outbound";
const TOKEN_KEY = "memql-outbound.token";
const READ_TIMEOUT_MS = 15_000;

/** Kept for this tab only. It is never a cookie, so no other site can make the browser send it. */
export const token = signal(sessionStorage.getItem(TOKEN_KEY));

/** Counts the operator's changes; whatever is on screen is read again after each. */
export const changes = signal(0);

export function setToken(value: string | null): void {
  if (value === null) sessionStorage.removeItem(TOKEN_KEY);
  else sessionStorage.setItem(TOKEN_KEY, value);
  token.value = value;
}

export class ApiError extends Error {
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

async function request<Answer>(path: string, bearer: string | null, init: RequestInit): Promise<Answer> {
  const headers = { authorization: `Bearer ${bearer}`, "content-type": "application/json" };
  const response = await fetch(BASE + path, { ...init, headers }).catch(() => undefined);
  const answer = await response?.json().catch(() => undefined);
  if (response?.ok && answer) return answer;
  if (response?.status === 401) setToken(null);
  const silence = init.method
    ? "No answer came, so the change may or may not have been made."
    : "The node does not answer.";
  throw new ApiError(answer?.error?.code ?? "unreachable", answer?.error?.message ?? silence);
}

export function read<Answer>(path: string, bearer = token.peek()): Promise<Answer> {
  return request(path, bearer, { signal: AbortSignal.timeout(READ_TIMEOUT_MS) });
}

export async function change<Answer>(method: "POST" | "PUT" | "DELETE", path: string, body?: object): Promise<Answer> {
  try {
    return await request(path, token.peek(), { method, body: JSON.stringify(body) });
  } finally {
    changes.value++;
  }
}
