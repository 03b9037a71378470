name: PLUGIN_NAME
description: Counts words, rolls a die, and keeps passwords from the model.
command: python3 main.py
python_helper: true
tools: true
commands:
  roll: Roll a die
hooks:
  message: guard
