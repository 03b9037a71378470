# A bot for groups: it follows the talk and answers when it is mentioned. Only owners can write to it in private.
# Add it to a group, and the owner is asked whether to admit that group.
platforms:
  telegram:
    dm_policy: allowlist
    group_policy: allowlist
    require_mention: true
limits:
  observed_messages: 100
