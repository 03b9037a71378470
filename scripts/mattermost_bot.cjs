// A bot on @mattermost/client, which the stand-in for Mattermost must satisfy. Arguments: its URL, a channel, a person.

const assert = require('node:assert');
const {Client4, WebSocketClient} = require('@mattermost/client');
const WebSocket = require('ws');

/** @type {string[]} */
const [url, group, person] = process.argv.slice(2);
const headers = {Authorization: `Bearer ${process.env.MATTERMOST_TOKEN}`};
const props = {unsafe_links: 'true'};
const client = new Client4();

/**
 * @param {import('@mattermost/types/posts').Post} post
 * @param {string} me
 * @returns {Promise<void>}
 */
async function answer(post, me) {
    const {channel_id} = post;
    assert.equal((await client.createDirectChannel([me, person])).id, channel_id);
    assert.equal((await client.getChannel(channel_id)).type, 'D');
    assert((await client.getAllTeamsChannels()).some(({id}) => id === group));
    assert.deepEqual((await client.getPostsSince(channel_id, post.create_at - 1)).order, [post.id]);
    const {first_name} = await client.getUser(post.user_id);
    const reply = {channel_id, root_id: post.id, message: '...', pending_post_id: `${me}:1`, props};
    const draft = await client.createPost(reply);
    assert.equal((await client.createPost(reply)).id, draft.id);
    await client.patchPost({id: draft.id, message: `${first_name} said ${post.message}`});

    const form = new FormData();
    form.append('channel_id', channel_id);
    form.append('files', await (await fetch(client.getFileRoute(post.file_ids[0]), {headers})).blob(), 'copy.txt');
    const {file_infos} = await client.uploadFile(form);
    await client.createPost({channel_id, message: '', file_ids: [file_infos[0].id], props});
}

/** @returns {Promise<void>} */
async function main() {
    client.setUrl(url);
    client.setToken(process.env.MATTERMOST_TOKEN);
    const me = await client.getMe();
    globalThis.WebSocket = WebSocket;
    const socket = new WebSocketClient({newWebSocketFn: (address) => new WebSocket(address, {headers})});
    const post = await new Promise((resolve) => {
        socket.addMessageListener(({event, data}) => {
            if (event === 'hello') {
                client.createPost({channel_id: group, message: 'ready', props});
            } else if (event === 'posted' && JSON.parse(data.post).user_id !== me.id) {
                resolve(JSON.parse(data.post));
            }
        });
        socket.initialize(`${url.replace('http', 'ws')}/api/v4/websocket`);
    });
    await answer(post, me.id);
}

setTimeout(() => assert.fail('no message came'), 30_000);
main().then(() => process.exit(0));
