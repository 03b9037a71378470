// A bot on WeCom's own SDK: `bot.cjs SOCKET ID SECRET`. It ends when it is evicted.

const { WSClient } = require("../../../../target/platforms/wecom/node_modules/@wecom/aibot-node-sdk");

/** @typedef {{headers: {req_id: string}, body: any}} Frame */

const [wsUrl, botId, secret] = process.argv.slice(2);
const client = new WSClient({ wsUrl, botId, secret });

client.on("message.file", async (/** @type {Frame} */ frame) => {
  const { buffer, filename } = await client.downloadFile(frame.body.file.url, frame.body.file.aeskey);
  const { media_id } = await client.uploadMedia(buffer, { type: "file", filename });
  await client.replyMedia(frame, "file", media_id);
});

client.on("message.text", async (/** @type {Frame} */ frame) => {
  const { from, text } = frame.body;
  await client.replyStream(frame, "stream", from.userid, false);
  await client.replyStream(frame, "stream", `${from.userid} said ${text.content}`, true);
  const template_card = { card_type: "button_interaction", task_id: "task", button_list: [{ text: "Yes", key: "yes" }] };
  await client.sendMessage(from.userid, { msgtype: "template_card", template_card });
});

client.on("event.template_card_event", async (/** @type {Frame} */ frame) => {
  const { task_id, event_key } = frame.body.event.template_card_event;
  await client.updateTemplateCard(frame, { card_type: "text_notice", task_id, main_title: { title: event_key } });
});

client.on("event.disconnected_event", () => process.exit(0));
client.connect();
setTimeout(() => process.exit(1), 60_000);
