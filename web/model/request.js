// Asks the server for JSON, and turns every way that can fail into a sentence.

export class RequestError extends Error {
  /** @param {string} message @param {number} status the HTTP status, or 0 if no server answered */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * The answer of `ui/server`.
 * @typedef {{ localOnly?: boolean, private?: boolean, baseUrl?: string, needsToken?: boolean,
 *   signedIn?: boolean, user?: string, keep?: number }} ServerFacts
 */

/** @typedef {string | number | boolean | null | undefined | (string | number)[]} Param */
/** @typedef {Record<string, Param>} Params */

/** Lists repeat their name; true is 1; false, null and "" are left out. @param {Params} parameters */
export function queryString(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) =>
    [value]
      .flat()
      .filter((each) => each || each === 0)
      .map((each) => `${name}=${encodeReadably(each === true ? '1' : String(each))}`),
  );
  return pairs.length ? `?${pairs.join('&')}` : '';
}

/** Leaves the punctuation of names and ranges alone, so that links can be read. @param {string} text */
function encodeReadably(text) {
  const encoded = new URLSearchParams({ v: text }).toString().slice(2);
  return encoded.replace(/%3A/g, ':').replace(/%2F/g, '/');
}

/**
 * Rejects with a RequestError, or with the signal's reason if it was aborted.
 * @template [Result=unknown] what the caller knows the route to answer
 * @param {string} url @param {RequestInit & { json?: unknown }} [options] `json` is sent as the body
 * @returns {Promise<Result>} null if the reply has no body
 */
export async function requestJson(url, { json, ...options } = {}) {
  const body =
    json === undefined
      ? {}
      : { body: JSON.stringify(json), headers: { 'Content-Type': 'application/json', ...options.headers } };
  const [response, text] = await fetched(url, { ...options, ...body }, (reply) => reply.text());
  return jsonOf(response, text);
}

/** A file from the server. Rejects as `requestJson` does. @param {string} url */
export async function requestBlob(url) {
  const [response, blob] = await fetched(url, {}, (reply) => reply.blob());
  if (!response.ok) jsonOf(response, await blob.text());
  return blob;
}

/**
 * @template Body
 * @param {string} url @param {RequestInit} options @param {(response: Response) => Promise<Body>} read
 * @returns {Promise<[Response, Body]>}
 */
async function fetched(url, options, read) {
  try {
    const response = await fetch(url, options);
    return [response, await read(response)];
  } catch {
    options.signal?.throwIfAborted();
    throw new RequestError('The server is not answering. Check that it is still running.', 0);
  }
}

/** Throws what a refusal says. @param {Response} response @param {string} text */
function jsonOf(response, text) {
  const fallback = `The server answered ${response.status} ${response.statusText}`.trim();
  let answer;
  try {
    answer = text ? JSON.parse(text) : null;
  } catch {
    throw new RequestError(response.ok ? `${fallback}, but not with JSON.` : fallback, response.status);
  }
  if (!response.ok) throw new RequestError(answer?.error ?? fallback, response.status);
  return answer;
}

/** @returns {Promise<ServerFacts>} */
export const serverFacts = () => requestJson('ui/server');

/** The HTTP status behind a caught value: 0 if no server answered, -1 if it is no failed request. */
export const statusOf = (/** @type {unknown} */ error) => (error instanceof RequestError ? error.status : -1);

/** A caught value as a sentence. @param {unknown} error */
export function messageOf(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? '' : '.');
}
