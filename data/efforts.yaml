# The reasoning efforts that models accept. A row's `models` are beginnings of names, and the first row to match counts.
# A model in no row is sent whatever was asked for. Most rows follow LiteLLM's table; see models.tsv.
- {models: [gpt-5-chat, gemma-, grok-4.20, grok-code, grok-build], efforts: []}
- {models: [gpt-5-pro], efforts: [high]}
- {models: [gpt-5.2-pro, gpt-5.4-pro, gpt-5.5-pro], efforts: [medium, high]}
- {models: [chat-latest, gpt-5.1-chat, gpt-5.2-chat, gpt-5.3-chat], efforts: [medium]}
- {models: [gpt-5.1-codex, gpt-5.2-codex, gpt-5.5-cyber, gpt-5.6-cyber, mistral-large], efforts: [low, medium, high]}
- {models: [kimi-k3, glm-5.3, glm-5.4], efforts: [low, high]}
- {models: [mistral-, magistral-, devstral-], efforts: [off, high]}
# Those that are known to do without reasoning.
- models: [gpt-5.1, gpt-5.2, gpt-5.3, gpt-5.4, gpt-5.5, gpt-5.6, gpt-6-sol, gpt-6-luna, gpt-6.1-terra,
           claude-haiku-4, claude-haiku-5-5, claude-sonnet-4, claude-opus-4, gemini-2.5-flash]
  efforts: [off, low, medium, high]
# The rest of their families, and so their successors, are not asked to.
- {models: [gpt-, o1, o3, o4, daybreak-, claude-, gemini-, grok-], efforts: [low, medium, high]}
