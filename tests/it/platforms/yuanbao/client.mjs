// Tencent's own Yuanbao client, as a bot (`bot API SOCKET ID SECRET`) or as a decoder (`decode FRAMES`).

const root = new URL("../../../../target/platforms/yuanbao/node_modules/", import.meta.url);
/** @type {(path: string) => Promise<any>} */
const load = (path) => import(new URL(`openclaw-plugin-yuanbao/dist/src/access/${path}`, root).href);
const [{ YuanbaoWsClient }, biz, conn, { computeSignature, SIGN_TOKEN_PATH }] = await Promise.all(
  ["ws/client.js", "ws/biz-codec.js", "ws/conn-codec.js", "http/request.js"].map(load),
);

/** The fields that were on the wire, named as in the vectors. @type {(value: any) => any} */
function plain(value) {
  if (Array.isArray(value)) return value.map(plain);
  if (typeof value !== "object") return value;
  if ("toNumber" in value) return value.toNumber();
  const isSet = ([, field]) => typeof field !== "object" || Object.keys(field).length > 0;
  const named = ([name, field]) => [name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`), plain(field)];
  return Object.fromEntries(Object.entries(value).filter(isSet).map(named));
}

/** @type {(frame: [kind: string, hex: string]) => [command: string, data: object]} */
function decode([kind, hex]) {
  const { head, data } = conn.decodeConnMsg(Buffer.from(hex, "hex"));
  const isOfConnection = kind === "AuthBindReq" || kind === "PingReq";
  const message = isOfConnection
    ? conn.decodePB(`trpc.yuanbao.conn_common.${kind}`, Buffer.from(data))
    : biz.decodeBizPB(`trpc.yuanbao.yuanbao_conn.yuanbao_openclaw_proxy.${kind}`, data);
  return [head.cmd, plain(message)];
}

/** Answers until it has answered in a group. @type {(...words: string[]) => Promise<void>} */
async function runBot(api, gatewayUrl, appKey, appSecret) {
  // The client's own call for a token insists on HTTPS.
  const nonce = crypto.randomUUID().replaceAll("-", "");
  const timestamp = `${new Date(Date.now() + 8 * 3600_000).toISOString().slice(0, 19)}+08:00`;
  const signature = computeSignature({ nonce, timestamp, appKey, appSecret });
  const versions = { "X-AppVersion": "1", "X-Bot-Version": "1", "X-OperationSystem": "Linux", "X-Instance-Id": "16" };
  const headers = { "Content-Type": "application/json", ...versions };
  const body = JSON.stringify({ app_key: appKey, nonce, timestamp, signature });
  const { data: grant } = await (await fetch(api + SIGN_TOKEN_PATH, { method: "POST", headers, body })).json();

  let maker;
  /** @type {(message: any) => Promise<void>} */
  const answer = async ({ from_account, group_code, sender_nickname, msg_body }) => {
    if (from_account === grant.bot_id) return;
    const said = `${sender_nickname} said ${msg_body.at(-1).msg_content.text.trim()}`;
    const saying = (text) => ({ from_account: grant.bot_id, msg_body: [{ msg_type: "TIMTextElem", msg_content: { text } }] });
    const { ownerId } = await maker;
    if (!group_code) return client.sendC2CMessage({ to_account: from_account, ...saying(`${said}; ${ownerId} made me`) });
    const { member_list } = await client.getGroupMemberList({ group_code });
    const { code } = await client.sendGroupMessage({ group_code, ...saying(`${said}; ${member_list.length} are here`) });
    process.exit(code === 0 ? 0 : 1);
  };
  const client = new YuanbaoWsClient({
    connection: { gatewayUrl, auth: { bizId: "ybBot", uid: grant.bot_id, source: grant.source, token: grant.token } },
    callbacks: {
      onReady: () => (maker = client.queryBotInfo(grant.bot_id)),
      onDispatch: ({ connData, rawData }) => answer(biz.decodeInboundMessage(connData ?? rawData)),
      onClose: () => process.exit(1),
    },
  });
  client.connect();
  setTimeout(() => process.exit(1), 60_000);
}

const [mode, ...words] = process.argv.slice(2);
if (mode === "decode") console.log(JSON.stringify(JSON.parse(words[0]).map(decode)));
else await runBot(...words);
