// Follows a stream of server-sent events. EventSource cannot send the session's proof, so this reads the stream itself.

import { query, request } from "./server.js";

const RETRY_MILLISECONDS = 1000;

/**
 * Goes on from the last event after any break. A hidden tab lets go, since a browser allows a site few connections.
 * @param {string} path @param {Record<string, unknown> & {after: number}} fields
 * @param {(event: any) => void} hear @param {AbortSignal} until
 * @returns {Promise<void>}
 */
export async function follow(path, fields, hear, until) {
  let { after } = fields;
  while (!until.aborted) {
    const connection = new AbortController();
    const signal = AbortSignal.any([until, connection.signal]);
    document.addEventListener("visibilitychange", () => document.hidden && connection.abort(), { signal });
    try {
      if (!document.hidden) {
        for await (const event of eventsIn(await request(path + query({ ...fields, after }), { signal }))) {
          after = event.id ?? after;
          hear(event);
        }
      }
    } catch (error) {
      if (error.status === 403) return;
    }
    connection.abort();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
  }
}

/** @param {Response} response @returns {AsyncGenerator<any>} The daemon writes each event's data on one line. */
async function* eventsIn(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read()).done;) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice("data:".length));
  }
}
