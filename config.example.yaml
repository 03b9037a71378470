# Every key of config.yaml, which lives in TALARIA_HOME (~/.talaria unless set). All of it is optional.
# Values are the defaults unless marked as examples. ${NAME} is filled in from .env. An edit applies within two seconds.

# With no `model`, the first provider whose key is set is used with its usual model. docs/models.md lists them.
model:                                # an example
  provider: custom                    # or anthropic, openai, gemini, openrouter, deepseek, ollama, ...
  name: some-model
  base_url: http://127.0.0.1:8080/v1  # only where the provider has no usual address
  api: chat                           # the wire format, if not the provider's: chat, responses, anthropic or gemini
  api_key_env: MODEL_API_KEY          # the name of an entry in .env, or a list of several to share the load
  context_length: 128000              # where neither the catalogue nor the server knows it
  max_output_tokens: 8192
  price:                              # dollars per million tokens, where the catalogue lacks the model
    input: 3
    output: 15
    cached_input: 0.3
    cache_write: 3.75
  reasoning: medium                   # off, low, medium or high; unset leaves it to the model
  temperature: 0.7                    # unset leaves it to the model
  tools: native                       # or prompt, for a server with no tool calls; unset finds out
  stall_seconds: 180                  # how long a reply may be silent; 900 for a server on plain http

# Tried in order when the model above fails. Each takes the same keys as `model`.
fallback_models:                      # an example
  - {provider: openrouter, name: openrouter/auto}

# Writes summaries. It takes the same keys as `model`; unset, the conversation's own model does.
side_model: {provider: ollama, name: qwen3}   # an example

# Dollars, or `none`. A day or month begins at midnight in `timezone`.
budgets:
  person_per_day: 1                   # each member, over all chats; owners are exempt
  person_per_month: 10
  chat_per_day: 5                     # the members of each group together
  chat_per_month: 50
  job_per_day: 1                      # each unattended job
  job_per_month: 10
  profile_per_day: none               # everything, owners included
  profile_per_month: none
  unpriced_tokens_per_dollar: 1000000 # what a budget buys of a model whose price is unknown

# Extra help for small models.
guardrails:
  respond_tool: false                 # offer answering as one more tool
  required_steps: []                  # tools that must have worked in a turn before it may answer
  prerequisites: {}                   # for a tool, those that must come first: {memory: [read_result]}

# Who may use which tool; docs/security.md has the defaults. Deny wins over ask, and ask over allow.
permissions:
  deny:                               # an example; a rule applies where all that it names matches
    - tool: send_message              # a name or a list, with * for any text, or a command such as /model
      arguments: {target: "telegram:-100*"}
      role: owner                     # or member
      person: ["telegram:1001"]
      chat: ["telegram:-1001234567890"]
  ask: []                             # these wait for an owner's approval
  allow: []
  approval_seconds: 900
  review: false                       # the side model checks each command and file change, and can only tighten

# What an owner's calls may reach beyond their workspace and the internet.
sandbox:
  read: []                            # folders or files, such as /srv/docs
  write: []
  hosts: []                           # private hosts: nas.lan, 127.0.0.1:3141, 192.168.1.0/24

terminal:
  backend: local                      # this machine, in the kernel's sandbox
  env_passthrough: []                 # names in .env that an owner's commands may read, such as GITHUB_TOKEN
  timeout: 120                        # seconds until a command moves to the background
  max_seconds: 86400                  # until it is killed
  max_background: 8                   # commands at once, for each person or group
  max_memory_mb: 4096                 # for a local command and all that it starts, or a container
  max_processes: 512                  # likewise; threads count
  # The rest is for the other backends, and its values are examples. See docs/backends.md.
  idle_seconds: 600                   # until an unused container or cloud sandbox is let go
  ssh: {host: build.example.com, user: bot, port: 22, key_file: ~/.ssh/id_ed25519, config_file: ~/.ssh/config, folder: ~/talaria}
  docker: {image: "python:3.13", program: docker, network: true, limits: true}          # podman too
  singularity: {image: /srv/python.sif, program: apptainer, network: true, limits: true}
  daytona: {image: "python:3.13", api_url: "https://api.daytona.com"}
  modal: {image: "python:3.13", python: python3}
  vercel_sandbox: {image: my-image, api_url: "https://vercel.com/api"}

# Unless `search` says, the first that .env sets up is used: BRAVE_SEARCH_API_KEY, TAVILY_API_KEY or SEARXNG_URL.
# With none of them it is DuckDuckGo, which needs no key.
web:                                  # an example
  search: searxng                     # or brave, tavily, duckduckgo
  search_url: http://127.0.0.1:8888   # only where the service has no usual address; it may be a private one

# Each of the four services is off until it has either a model's `name` or a `command`. See docs/media.md.
media:
  max_download_mb: 20                 # Telegram gives bots nothing larger
  max_upload_mb: 50
  vision: true                        # an example; unset, the catalogue says whether the model sees images
  transcription:                      # an example
    provider: openai                  # the default, unless there is a base_url
    name: gpt-transcribe
    base_url: https://api.openai.com/v1
    api_key_env: OPENAI_API_KEY
    price: 0.01                       # dollars a call; unset, 0.01 here, 0.02 for speech and 0.10 for images
    command: []                       # in the place of all the above, a program and its arguments
  embeddings:                         # an example, with the same keys: finds notes by meaning; see docs/memory.md
    name: text-embedding-3-small
  speech:                             # an example, with the same keys
    command: [espeak-ng, --stdin, -w, "{output}"]
  voice: alloy                        # for a speech endpoint
  images:                             # an example, with the same keys
    name: gpt-image-2.6-flare

timezone: Europe/Berlin               # an example; unset, it is this machine's
language: en                          # or zh: of the bot's own words, for people whose platform does not say theirs

# Owners are admitted in private without being listed. With none, the daemon prints a link that fills this in.
owners: ["telegram:1001"]             # an example

accept_tasks_from: []                 # profiles that may hand this one a task

# See docs/delegation.md.
code_execution:                       # for each script of execute_code
  timeout: 300                        # seconds, without those that it waits for tools
  max_tool_calls: 50

delegation:
  max_depth: 2                        # 1 keeps sub-agents from starting their own
  max_running: 8                      # sub-agents at once, for each chat or job
  max_per_request: 24                 # in all, at any depth, for one message
  council: []                         # the models of /council; with none, all that are set up here
  roles:                              # beside planner, worker and evaluator; each may have a `model` too
    reader: {instructions: Read and summarise., tools: [read_file, web_extract]}   # an example

personalities:                        # for /personality, beside the fourteen built-in ones
  editor: Mark up what you are shown as a strict copy editor would.   # an example

session_reset:
  mode: none                          # or idle, daily or both: when a message starts a new conversation
  idle_minutes: 1440
  at_hour: 4                          # in the profile's time zone

retention:                            # what is not set is kept for good
  conversation_days:                  # deletes conversations idle this long, and compacted messages this old
  fate_days:                          # deletes the rows of `talaria why`

# See docs/jobs.md.
jobs:                                 # an example
  - name: digest
    schedule: every weekday at 9
    prompt: Sum up the news since {previous}
    script: cat news.txt              # the prompt runs only if this prints something new
    message: null                     # in the place of those two, a text that is sent as it is
    skills: []
    model: null
    to: ["telegram:-1001234567890"]   # the owner's private chat unless set
    timezone: Europe/Berlin
    if_missed: run                    # or skip

webhooks:                             # an example; served at /webhooks/pushes
  - name: pushes
    signature: github                 # or hmac, bearer
    secret_name: PUSHES_SECRET        # in .env
    events: [push]
    prompt: Say in a line what {pusher.name} changed in {commits}
    message: null
    tools: []                         # the only ones that it may use
    skills: []
    model: null
    to: ["telegram:-1001234567890"]

limits:
  concurrent_turns: 64
  messages_per_minute: 20             # turns per person; more are delayed, never dropped
  steps_per_turn: 40                  # model calls before a turn is ended
  observed_messages: 50               # group messages kept as context for the next mention
  bot_hops: 4                         # messages from listed bots that are heard in a row, with no person between
  jobs_per_member: 20                 # owners have no limit
  minutes_between_member_runs: 15
  context_tokens: 200000              # the most of a larger window that is used

mcp_servers: {}                       # tools from other programs; `talaria mcp add` writes entries such as these
#  github:                            # its tools are named mcp__github__<tool>
#    command: npx                     # run in this machine's sandbox
#    args: [-y, some-mcp-server]
#    env: {LOG_LEVEL: warn}
#    secrets: [GITHUB_TOKEN]          # from .env; it sees no others
#    sandbox: {read: [], write: [~/notes], hosts: []}    # all that it sees beyond its own folder and the internet
#    workspace: false                 # true runs one for each audience, in its workspace
#    enabled: true
#    timeout: 120                     # seconds for a call
#    connect_timeout: 120             # and for a start
#    tools: {include: ["*"], exclude: [delete_*], resources: true, prompts: true}
#  tracker:
#    url: https://mcp.example.com/mcp # streamable HTTP
#    headers: {Authorization: "Bearer ${TRACKER_TOKEN}"}
#    auth: oauth                      # instead; then run `talaria mcp login tracker`
#    oauth: {client_id: null, client_secret: null, scope: null, redirect_port: 0}
memory_server: null                   # one of mcp_servers, which then keeps the notes

plugins: {}                           # `talaria plugins` writes `enabled` and `accepted`; see docs/plugins.md
#  ntfy:
#    enabled: true
#    accepted: [be a platform, reach the host ntfy.sh, use the secret NTFY_TOKEN]
#    env: {NTFY_TOPICS: my-topic}     # over its manifest's
#    sandbox: {read: [], write: [], hosts: []}    # beside its manifest's

skills:
  disabled: []                        # names of skills that are not offered; "*" for all
  trust_user: false                   # loads ~/.agents/skills
  trust_workspaces: []                # chats, such as "telegram:1001" or "*", whose workspace's .agents/skills loads
  curator:                            # tidies the skills that the agent wrote, and no others
    enabled: true
    idle_seconds: 1800                # it runs this long after the last turn
    stale_days: 30                    # unused this long, a skill goes to the end of the index
    archive_days: 90                  # and then out of it
    tokens_per_day: 8000              # for the side model's search for duplicates; 0 turns that off

platforms:
  telegram:                           # the token is TELEGRAM_BOT_TOKEN in .env, which alone turns Telegram on
    dm_policy: allowlist              # or pairing, disabled, or open with TELEGRAM_ALLOW_ALL_USERS=true in .env
    allow_from: [1002]                # an example; `talaria why` shows the id of whoever was refused
    group_policy: allowlist           # the same four
    group_allow_from: [-1001234567890] # an example; admits these groups, and their members within them
    require_mention: true             # false answers every message in a group
    wake_words: []                    # words or phrases that count as a mention
    allow_bots: []                    # other bots that are heard
    groups:                           # an example; admits a group, and says how it differs
      - id: -1009876543210
        require_mention: false
        wake_words: [chef]
        allow_from: [1002]            # beside owners, only these are answered there; the rest are observed
        persona: You are a cook.      # in the place of SOUL.md
        model: some-model             # as /model takes it
        tools: [memory, web_*]        # the only ones that may be used there
    bindings:                         # an example; this bot fronts another profile where all that is named matches
      - {profile: poet, chat: -1001234567890, topic: 7, sender: 1002}
    via: null                         # in the fronted profile, the name of the one that has the bot
    api_url: https://api.telegram.org
    sends_per_second: 30              # for the whole bot; the pace in each chat scales with it
    poll_seconds: 30                  # lower it if something between you and Telegram cuts idle connections
  # Each of these takes the keys from dm_policy to via too. A section turns its platform on, so remove #~ to use one.
  #~ slack:                           # SLACK_BOT_TOKEN and SLACK_APP_TOKEN in .env
  #~   reply_in_thread: false         # true answers each mention in a channel in a thread of its own
  #~   api_url: https://slack.com/api
  #~   sends_per_second: 5
  #~   heartbeat_seconds: 30
  #~ mattermost:                      # MATTERMOST_URL and MATTERMOST_TOKEN in .env
  #~   reply_in_thread: false         # as for Slack; MATTERMOST_REPLY_MODE=thread applies where this is not set
  #~   callback_url: null             # for buttons: where the server reaches this daemon's /platforms/mattermost
  #~   sends_per_second: 10
  #~   heartbeat_seconds: 30
  #~ email:                           # EMAIL_ADDRESS, EMAIL_PASSWORD, the hosts and EMAIL_AUTHSERV_ID are in .env
  #~   username: bot                  # an example; the address unless set
  #~   imap_security: tls             # or starttls, as on port 143, or none
  #~   smtp_security: starttls        # or tls, as on port 465, or none
  #~   ca_file: ca.pem                # an example; trusted in the place of the system's authorities
  #~   allow_clear_password: false    # true lets the password leave this machine without TLS
  #~   sends_per_second: 1
  #~   heartbeat_seconds: 120         # how often IDLE is renewed
  #~ irc:                             # IRC_SERVER, IRC_NICKNAME, IRC_CHANNEL and the passwords are in .env
  #~   account: talaria               # an example; the nick unless set
  #~   ca_file: ca.pem                # an example; trusted in the place of the system's authorities
  #~   allow_clear_password: false    # true lets a password leave this machine without TLS
  #~   sends_per_second: 1            # scales the pace, which at 1 is four lines at once and then one in two seconds
  #~   heartbeat_seconds: 60
  #~ discord:                         # the token is DISCORD_BOT_TOKEN
  #~   api_url: https://discord.com/api/v10
  #~   sends_per_second: 50
  #~ qq:                              # with QQ_APP_ID and QQ_CLIENT_SECRET
  #~   api_url: https://api.sgroup.qq.com # QQ's sandbox is https://sandbox.api.sgroup.qq.com
  #~   token_url: https://bots.qq.com/app/getAppAccessToken
  #~   sends_per_second: 5
  #~ matrix:                          # MATRIX_HOMESERVER, with MATRIX_ACCESS_TOKEN or MATRIX_USER_ID and MATRIX_PASSWORD
  #~   sends_per_second: 1            # a room gets a fifth of it; raise it if the homeserver exempts the bot from limits
  #~   poll_seconds: 30
  #~ signal:                          # SIGNAL_HTTP_URL and SIGNAL_ACCOUNT
  #~   socket: /run/signal-cli/socket # an example; or host:port. Without it, a restart can lose 30 seconds' messages
  #~   sends_per_second: 5
  #~   heartbeat_seconds: 15          # three of silence end the connection; without a socket, do not lower it
  #~ whatsapp:                        # WHATSAPP_CLOUD_ACCESS_TOKEN, _PHONE_NUMBER_ID, _APP_SECRET and _VERIFY_TOKEN
  #~   template: update               # an example; an approved one with {{1}}, for when the 24 hours are over
  #~   template_language: en
  #~   api_url: https://graph.facebook.com
  #~   sends_per_second: 80
  #~   heartbeat_seconds: 300         # how often the token is checked
  #~ wecom:                           # WECOM_BOT_ID and WECOM_SECRET in .env
  #~   bot_name: My Bot               # an example; needed only if the name has a space in it
  #~   socket_url: wss://openws.work.weixin.qq.com
  #~   sends_per_second: 10
  #~   heartbeat_seconds: 30
  #~ yuanbao:                         # YUANBAO_APP_ID and YUANBAO_APP_SECRET in .env
  #~   api_url: https://bot.yuanbao.tencent.com
  #~   socket_url: wss://bot-wss.yuanbao.tencent.com/wss/connection
  #~   upload_url: null               # in the place of the storage that Yuanbao names; on api_url's or Tencent's hosts
  #~   instance_id: 17                # the client product that talaria gives itself out as
  #~   sends_per_second: 10
  #~   heartbeat_seconds: null        # in the place of the interval that Yuanbao names
  #~ feishu:                          # FEISHU_APP_ID, FEISHU_APP_SECRET and, for Lark, FEISHU_DOMAIN=lark in .env
  #~   api_url: https://open.feishu.cn # unless set, it follows FEISHU_DOMAIN
  #~   sends_per_second: 50
  #~   heartbeat_seconds: 120         # unless set, Feishu says; with a webhook, credentials are tried every 600
  #~ dingtalk:                        # DINGTALK_CLIENT_ID and DINGTALK_CLIENT_SECRET in .env
  #~   cards: true                    # false sends slow answers whole, which spends fewer of the month's API calls
  #~   card_template: abc.schema      # an example; an AI card of your own, in the place of DingTalk's public one
  #~   card_variable: content         # its Markdown variable
  #~   api_url: https://api.dingtalk.com # an example; if set, it also stands for oapi.dingtalk.com
  #~   sends_per_second: 20
  #~   heartbeat_seconds: 30

http:                                 # in the default profile only
  listen: 127.0.0.1:8642              # all but health and signed webhooks need a key or a sign-in
  hosts: []                           # names it may be called by, beside addresses and localhost
