# A private assistant: it answers its owner, and whoever the owner approves, and stays out of groups.
platforms:
  telegram:
    dm_policy: pairing
    group_policy: disabled
