# Every key of config.yaml, which lives in TALARIA_HOME (~/.talaria unless set). All of it is optional.
# Values are the defaults unless marked as examples. ${NAME} is filled in from .env. Restart after an edit.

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
  max_memory_mb: 4096                 # for a local command and all that it starts
  max_processes: 512                  # likewise; threads count

# Unless `search` says, the first that .env sets up is used: BRAVE_SEARCH_API_KEY, TAVILY_API_KEY or SEARXNG_URL.
# With none of them it is DuckDuckGo, which needs no key.
web:                                  # an example
  search: searxng                     # or brave, tavily, duckduckgo
  search_url: http://127.0.0.1:8888   # only where the service has no usual address; it may be a private one

timezone: Europe/Berlin               # an example; unset, it is this machine's

# Owners are admitted in private without being listed. With none, the daemon prints a link that fills this in.
owners: ["telegram:1001"]             # an example

limits:
  concurrent_turns: 64
  messages_per_minute: 20             # turns per person; more are delayed, never dropped
  steps_per_turn: 40                  # model calls before a turn is ended
  observed_messages: 50               # group messages kept as context for the next mention
  context_tokens: 200000              # the most of a larger window that is used

platforms:
  telegram:                           # the token is TELEGRAM_BOT_TOKEN in .env, which alone turns Telegram on
    dm_policy: allowlist              # or disabled
    allow_from: [1002]                # an example; `talaria why` shows the id of whoever was refused
    group_policy: allowlist           # or disabled
    group_allow_from: [-1001234567890] # an example; admits these groups, and their members within them
    require_mention: true             # false answers every message in a group
    api_url: https://api.telegram.org
    sends_per_second: 30              # for the whole bot; the pace in each chat scales with it
    poll_seconds: 30                  # lower it if something between you and Telegram cuts idle connections

http:
  listen: 127.0.0.1:8642              # serves /healthz
