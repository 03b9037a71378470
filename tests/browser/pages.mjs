// Every page, empty and full, at two widths and in both themes. The pictures go to target/screenshots.

import assert from "node:assert/strict";
import { drive, given, origin, photograph, reach } from "./harness.mjs";

const SIZES = { wide: { width: 1200, height: 800 }, narrow: { width: 375, height: 740 } };
const PAGES = [
  "overview",
  "chat",
  "messages",
  "approvals",
  "conversations",
  "jobs",
  "memory",
  "skills",
  "usage",
  "setup",
];

await drive(async (page) => {
  async function open(path) {
    await page.evaluate(() => document.querySelector("main")?.remove());
    await page.goto(`${origin}/#/default/${path}`);
    await page.locator("main h1").waitFor();
  }
  async function look(name) {
    assert.equal(await page.getByRole("button", { name: "Try again" }).count(), 0, `${name} did not load`);
    for (const [size, viewport] of Object.entries(SIZES)) {
      await page.setViewportSize(viewport);
      assert.ok(
        await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
        `${name} overflows when ${size}`,
      );
      for (const colorScheme of ["light", "dark"]) {
        await page.emulateMedia({ colorScheme });
        await photograph(page, `${name}-${size}-${colorScheme}`, { fullPage: size === "narrow" });
      }
    }
    await page.setViewportSize(SIZES.wide);
  }

  await page.goto(given.link);
  await page.locator("main h1").waitFor();
  for (const name of [...PAGES].reverse()) {
    await open(name);
    await photograph(page, `${name}-empty`);
  }
  await reach("the empty pages have been seen");

  await open("chat");
  await page
    .getByLabel("Message", { exact: true })
    .fill("I am taking the train to Graz in March. Plan me a long weekend.");
  await page.keyboard.press("Enter");
  await page.getByText("so go early").waitFor();
  await page.getByRole("button", { name: "Stop" }).waitFor({ state: "hidden" });
  const unfolded = { messages: "refused", jobs: "Morning briefing", skills: "brew-tea" };
  for (const name of PAGES) {
    await open(name);
    if (unfolded[name]) {
      await page.locator("summary", { hasText: unfolded[name] }).click();
      await page.locator("details[open] .opened > *").first().waitFor();
    }
    await page.mouse.move(0, 0);
    await look(name);
  }
  await page.getByLabel("Platform", { exact: true }).selectOption("slack");
  await page.getByRole("form", { name: "Chat platform" }).scrollIntoViewIfNeeded();
  await look("setup-slack");
  for (const [name, link] of [
    ["conversation", /Graz/],
    ["private", /private conversation/],
  ]) {
    await open("conversations");
    await page.getByRole("link", { name: link }).first().click();
    await page.getByText("Cache hit rate").waitFor();
    await look(name);
  }
  await page.getByRole("link", { name: "Read it anyway" }).click();
  await page.locator(".said").first().waitFor();

  await page.setViewportSize(SIZES.narrow);
  await page.getByRole("button", { name: "Menu" }).click();
  await photograph(page, "menu");

  const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const dark = await paper();
  await page.getByRole("button", { name: "Theme" }).click();
  await page.reload();
  assert.notEqual(await paper(), dark);
});
