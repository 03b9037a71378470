# One of three personas for one group, each with a bot of its own. It answers to its mention and to "lead".
platforms:
  telegram:
    dm_policy: allowlist
    group_policy: allowlist
    wake_words: [lead]
