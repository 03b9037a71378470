// A newcomer's first minutes: the link, set-up, a chat, hostile text, and a refused message put right.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { drive, given, origin, photograph, reach } from "./harness.mjs";

await drive(async (page) => {
  const see = (text) => page.getByText(text).filter({ visible: true }).first().waitFor();
  const press = (name, within = page) => within.getByRole("button", { name, exact: true }).click();
  const go = async (name) => {
    await page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name }).click();
    await page.waitForFunction((name) => document.title.startsWith(name), name);
  };
  const say = async (text) => {
    await page.getByLabel("Message", { exact: true }).fill(text);
    await page.keyboard.press("Enter");
  };
  const idle = () => page.getByRole("button", { name: "Stop" }).waitFor({ state: "hidden" });

  await page.goto(origin);
  await see("talaria dashboard");
  await photograph(page, "signed-out");
  await page.goto(given.link);
  await see("Welcome");
  assert.doesNotMatch(page.url(), /code=/);
  assert.equal(await page.evaluate(() => document.cookie), "");

  const model = page.getByRole("form", { name: "Model" });
  await model.getByLabel("Provider").selectOption("custom");
  await model.getByLabel("Address").fill(given.address);
  await model.getByLabel("Model").fill("first");
  await model.getByLabel("API key").fill(given.key);
  await page.keyboard.press("Enter");
  await see("nothing has been saved");
  await photograph(page, "first-run");
  await reach("a key has been refused");
  await press("Test and save", model);
  await page.getByRole("link", { name: "Start chatting" }).click();
  await see("What can I do for you?");
  await reach("the model is saved");

  await page
    .locator("input[type=file]")
    .setInputFiles({ name: "diary.txt", mimeType: "text/plain", buffer: Buffer.from("Bought 50 g of sencha") });
  await say("How hot?");
  await page.locator(".draft strong", { hasText: "eighty" }).waitFor();
  await reach("half an answer is shown");
  await page.getByRole("cell", { name: "Sencha" }).waitFor();
  await idle();
  assert.equal(await page.getByText("eighty").count(), 1);
  await reach("the answer is whole");

  await say("Save that as a skill");
  await page.locator(".diff", { hasText: "+Use water at 80 degrees." }).waitFor();
  await page.reload();
  await page.locator(".diff").waitFor();
  await photograph(page, "chat-approval");
  await press("Approve");
  await see("Saved.");
  await page.locator(".call summary", { hasText: "skill_manage" }).click();
  await see("as version 1");
  await idle();
  await reach("a call has been approved");

  await say("Send me the list");
  const [download] = await Promise.all([page.waitForEvent("download"), press("list.txt")]);
  assert.equal(await readFile(await download.path(), "utf8"), "milk");
  await see("Here it is.");
  await idle();
  await reach("a file has been saved");

  await say("Tell me a story");
  await see("Once upon a time");
  await page.keyboard.press("Escape");
  await idle();
  await reach("an answer has been stopped");

  const staysText = async () => {
    await see(given.hostile);
    assert.equal(await page.locator("main :is(img, script, [href^='javascript'])").count(), 0);
  };
  await say(given.hostile);
  await page.locator(".prose", { hasText: `${given.hostile} [click](javascript:alert(3)) pixel` }).waitFor();
  await idle();
  await staysText();
  await photograph(page, "chat-hostile");
  await go("Conversations");
  await page.getByRole("link", { name: /How hot/ }).click();
  await staysText();
  await go("Memory");
  await staysText();
  await press("Forget");
  await press("Forget", page.getByRole("dialog"));
  await see("Nothing is remembered yet");

  await go("Set-up");
  const platform = page.getByRole("form", { name: "Chat platform" });
  await platform.getByLabel("Platform", { exact: true }).selectOption("telegram");
  await platform.locator("[type=password]").first().fill(given.token);
  await press("Test and save", platform);
  await see("Connected as @tour_bot");
  await page.getByRole("link", { name: "Open the chat" }).waitFor();
  const kept =
    (await page.content()) + (await page.locator("input").evaluateAll((inputs) => inputs.map((input) => input.value)));
  assert.ok(!kept.includes(given.key) && !kept.includes(given.token));
  await go("Messages");
  await reach("the list of messages is open");

  await page.locator("summary", { hasText: "Eve &amp;" }).focus();
  await page.keyboard.press("Enter");
  assert.match(await page.locator("[aria-current=step]").innerText(), /access\s+Stopped here, refused/);
  await page.keyboard.press("Tab");
  assert.equal(await page.locator(":focus").innerText(), "Approve this person");
  await page.keyboard.press("Enter");
  await see("They have been let in since");
  await reach("the stranger is approved");
  await page.locator("summary", { hasText: /answered.*telegram:9999/ }).waitFor();

  await press("Sign out");
  await see("talaria dashboard");
  await page.goto(given.link);
  await see("That link is used up");
});
