# Reminders and routines for its owner and for the groups that the owner admits. Set `timezone` if it is not this machine's.
platforms:
  telegram:
    dm_policy: allowlist
    group_policy: allowlist
budgets:
  job_per_day: 0.5
