name: ntfy
description: Chats through ntfy. Each topic is one person's private chat.
command: python3 ntfy.py
python_helper: true
platform:
  max_bytes: 4000             # ntfy turns a message of 4096 into an attachment
env:
  NTFY_URL: https://ntfy.sh
  NTFY_TOPICS: ""             # with commas between them
  NTFY_PROTECTED: "false"     # true if the server lets only its person write to each topic; an owner needs this
optional_secrets: [NTFY_TOKEN]
sandbox:
  hosts: [ntfy.sh]
