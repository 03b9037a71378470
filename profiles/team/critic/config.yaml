# One of three personas for one group, each with a bot of its own. It answers to its mention and to "critic".
platforms:
  telegram:
    dm_policy: allowlist
    group_policy: allowlist
    wake_words: [critic]
accept_tasks_from: [team-lead]
