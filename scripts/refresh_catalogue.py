#!/usr/bin/env python3
"""Rewrites data/models.tsv from the table in LiteLLM's newest release. Needs pip, and installs nothing."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

TARGET = Path(__file__).resolve().parent.parent / "data/models.tsv"
TABLE = "litellm/model_prices_and_context_window_backup.json"
#: LiteLLM's name for a provider, and ours.
PROVIDERS = {
    "anthropic": "anthropic", "openai": "openai", "gemini": "gemini", "openrouter": "openrouter",
    "deepseek": "deepseek", "moonshot": "kimi", "dashscope": "qwen", "zai": "glm", "minimax": "minimax",
    "xai": "xai", "groq": "groq", "mistral": "mistral",
}
PRICES = ("input_cost_per_token", "output_cost_per_token", "cache_read_input_token_cost",
          "cache_creation_input_token_cost")
TRAITS = ("vision", "reasoning", "adaptive_thinking")


def download() -> tuple[str, dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:",
                        "--dest", folder, "litellm"], check=True)
        wheel = next(Path(folder).glob("*.whl"))
        return wheel.name.split("-")[1], json.loads(zipfile.ZipFile(wheel).read(TABLE))


def row(key: str, model: dict[str, Any]) -> list[str] | None:
    theirs = model.get("litellm_provider", "")
    usable = model.get("mode") in ("chat", "responses") and model.get("max_input_tokens") and not key.startswith("ft:")
    if theirs not in PROVIDERS or not usable:
        return None
    # A price of zero there mostly means unknown, and unknown must not read as free.
    prices = [f"{model[price] * 1e6:.6g}" if model.get(price) else "" for price in PRICES]
    traits = ",".join(trait for trait in TRAITS if model.get(f"supports_{trait}"))
    limits = [str(int(model["max_input_tokens"])), str(int(model.get("max_output_tokens") or 0) or "")]
    return [PROVIDERS[theirs], key.removeprefix(f"{theirs}/"), *limits, *prices, traits or "-"]


def main() -> None:
    version, table = download()
    rows = {(found[0], found[1]): found for key, model in table.items() if (found := row(key, model))}
    header = [
        f"# Figures from LiteLLM {version} (https://github.com/BerriAI/litellm), MIT licence, (c) Berri AI.",
        "# Refresh with scripts/refresh_catalogue.py. Prices are dollars per million tokens.",
        "# provider\tmodel\tcontext\tmax output\tinput\toutput\tcached input\tcache write\ttraits",
    ]
    TARGET.write_text("\n".join(header + ["\t".join(rows[key]) for key in sorted(rows)]) + "\n")
    print(f"{len(rows)} models written to {TARGET.name}")


if __name__ == "__main__":
    main()
