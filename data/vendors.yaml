# The providers that `model.provider` can name; src/model/vendor.rs explains the fields.
# With no model in the config, the first whose key is set is used.
- name: anthropic
  api: anthropic
  base_url: https://api.anthropic.com/v1
  keys: [ANTHROPIC_API_KEY]
  model: claude-sonnet-5-5
  temperature: never
- name: openai
  api: responses
  base_url: https://api.openai.com/v1
  keys: [OPENAI_API_KEY]
  model: gpt-6.2-sol
  output_cap: max_completion_tokens
  cache: key
  temperature: without_reasoning
- name: gemini
  api: gemini
  base_url: https://generativelanguage.googleapis.com/v1beta
  keys: [GEMINI_API_KEY, GOOGLE_API_KEY]
  model: gemini-flash-latest
- name: openrouter
  base_url: https://openrouter.ai/api/v1
  keys: [OPENROUTER_API_KEY]
  model: openrouter/auto
  cache: marks
  returns: [reasoning_details]
  reasoning_on: {reasoning: {effort: $effort}}
  reasoning_off: {reasoning: {effort: none}}
- name: deepseek
  base_url: https://api.deepseek.com
  keys: [DEEPSEEK_API_KEY]
  model: deepseek-flash
  returns: [reasoning_content]
  needs_reasoning: true
  reasoning_on: {thinking: {type: enabled}}
  reasoning_off: {thinking: {type: disabled}}
- name: kimi
  base_url: https://api.moonshot.ai/v1
  keys: [KIMI_API_KEY, MOONSHOT_API_KEY]
  model: kimi-k2.6
  temperature: never
  returns: [reasoning_content]
  needs_reasoning: true
  reasoning_on: {thinking: {type: enabled}}
  reasoning_off: {thinking: {type: disabled}}
- name: qwen
  base_url: https://dashscope.aliyuncs.com/compatible-mode/v1
  keys: [DASHSCOPE_API_KEY]
  model: qwen3.8-flash
  quota_is_rate: true
  reasoning_on: {enable_thinking: true}
  reasoning_off: {enable_thinking: false}
- name: glm
  base_url: https://api.z.ai/api/paas/v4
  keys: [GLM_API_KEY, ZAI_API_KEY]
  model: glm-5.4
  returns: [reasoning_content]
  reasoning_on: {thinking: {type: enabled, clear_thinking: false}}
  reasoning_off: {thinking: {type: disabled}}
- name: minimax
  base_url: https://api.minimax.io/v1
  keys: [MINIMAX_API_KEY]
  model: MiniMax-M3
  returns: [content]
  reasoning_on: {}
  reasoning_off: {}
- name: xai
  base_url: https://api.x.ai/v1
  keys: [XAI_API_KEY]
  model: grok-4.7
- name: groq
  base_url: https://api.groq.com/openai/v1
  keys: [GROQ_API_KEY]
  model: openai/gpt-oss-120b
  output_cap: max_completion_tokens
- name: mistral
  base_url: https://api.mistral.ai/v1
  keys: [MISTRAL_API_KEY]
  model: mistral-large-latest
  strict_turns: true
- name: azure
  api: responses
  keys: [AZURE_OPENAI_API_KEY]
  key_header: api-key
  output_cap: max_completion_tokens
  cache: key
  temperature: without_reasoning
- name: ollama
  base_url: http://localhost:11434/v1
  local: true
  # It drops what does not fit without a word, so until it says otherwise its smallest default is assumed.
  window: 4096
  probes: [{path: /api/ps, field: context_length}]
- name: vllm
  base_url: http://localhost:8000/v1
  local: true
  probes: [{path: models, field: max_model_len}]
  reasoning_on: {chat_template_kwargs: {enable_thinking: true}}
  reasoning_off: {chat_template_kwargs: {enable_thinking: false}}
- name: llamacpp
  base_url: http://localhost:8080/v1
  model: default
  local: true
  probes: [{path: /props, field: n_ctx}]
  reasoning_on: {chat_template_kwargs: {enable_thinking: true}}
  reasoning_off: {chat_template_kwargs: {enable_thinking: false}}
- name: lmstudio
  base_url: http://localhost:1234/v1
  local: true
  window: 4096
  probes: [{path: /api/v0/models, field: loaded_context_length}]
- name: custom
  probes:
    - {path: models, field: max_model_len}
    - {path: models, field: context_length}
    - {path: /props, field: n_ctx}
    - {path: /api/ps, field: context_length}
