// Starts Chromium for a script that a Rust test runs, and keeps the two in step over standard input and output.
// With ASSETS=1 the pages' files come from the working tree, so that a change to them needs no build.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const { chromium } = createRequire(inRepository("target/browser/"))("playwright-core");
const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
export const given = JSON.parse(process.argv[2]);
export const origin = new URL(given.link).origin;

export async function reach(point) {
  console.log(point);
  await lines.next();
}

export const photograph = (page, name, options) =>
  page.screenshot({ path: inRepository(`target/screenshots/${name}.png`), ...options });

// Fails on any script error, breach of the content policy, dialog, or request to another origin.
export async function drive(scenario) {
  await lines.next();
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? execSync("command -v chromium").toString().trim(),
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
    ],
  });
  const page = await browser.newPage({ viewport: { width: 1200, height: 800 }, locale: "en-GB", timezoneId: "UTC" });
  const faults = [];
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => (faults.push(`a dialog: ${dialog.message()}`), dialog.dismiss()));
  page.on(
    "console",
    (line) => line.type() === "error" && !/status of 40[01]/.test(line.text()) && faults.push(line.text()),
  );
  page.on(
    "request",
    (request) => new URL(request.url()).origin !== origin && faults.push(`a request for ${request.url()}`),
  );
  if (process.env.ASSETS) {
    await page.route("**/assets/*", (route) =>
      route.fulfill({ path: inRepository(`src/http/dashboard${new URL(route.request().url()).pathname}`) }),
    );
  }
  try {
    await scenario(page);
    assert.deepEqual(faults, []);
    console.log("the end");
  } catch (error) {
    await photograph(page, "failure");
    console.error(faults);
    throw error;
  } finally {
    await browser.close();
  }
}
