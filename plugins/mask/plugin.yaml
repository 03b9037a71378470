name: mask
description: Replaces email addresses, phone, card and ID numbers with placeholders before the model sees them.
command: python3 mask.py
python_helper: true
hooks:
  before_model: guard
