"""What differs between providers, as data."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Preset:
    key: str
    label: str
    base_url: str = ""
    example_model: str = ""
    needs_key: bool = True
    context_tokens: int = 128_000
    max_output_tokens: int = 8192
    output_limit_field: str = "max_tokens"
    # For a server inside this process: returns its base URL. People can't choose such a preset.
    locate: Callable[[], str] | None = None


PRESETS = {
    preset.key: preset
    for preset in (
        Preset(
            "openai",
            "OpenAI",
            "https://api.openai.com/v1",
            "gpt-4.1",
            output_limit_field="max_completion_tokens",
        ),
        Preset("ollama", "Ollama", "http://localhost:11434/v1", "llama3.2", False, 8192, 2048),
        Preset("openai_compatible", "Another OpenAI-compatible server", "", "", False, 32_768, 4096),
    )
}


def provider_choices() -> list[tuple[str, str]]:
    return [(preset.key, preset.label) for preset in PRESETS.values() if not preset.locate]
