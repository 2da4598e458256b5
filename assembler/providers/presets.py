"""What differs between providers, as data."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Preset:
    key: str
    label: str
    base_url: str = ""
    example_model: str = ""
    protocol: str = "chat"
    # Shown where there is no default.
    example_url: str = "https://models.example.com/v1"
    # Added to a pasted address that has only a host.
    default_path: str = ""
    needs_key: bool = True
    # Empty for `Authorization: Bearer`.
    key_header: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    context_tokens: int = 128_000
    max_output_tokens: int = 8192
    # The provider's id in genai-prices. Empty where only the admin knows the price.
    priced_as: str = ""
    # Quirks of the chat protocol.
    takes_stream_options: bool = True
    needs_short_call_ids: bool = False
    needs_reasoning_content: bool = False
    needs_reply_after_results: bool = False
    # For a server inside this process: returns its base URL. People can't choose such a preset.
    locate: Callable[[], str] | None = None


def _local(key: str, label: str, port: int, model: str = "") -> Preset:
    url = f"http://localhost:{port}/v1"
    return Preset(
        key,
        label,
        url,
        model,
        default_path="/v1",
        needs_key=False,
        context_tokens=8192,
        max_output_tokens=2048,
    )


PRESETS = {
    preset.key: preset
    for preset in (
        Preset(
            "openai",
            "OpenAI",
            "https://api.openai.com/v1",
            "gpt-4.1",
            "responses",
            default_path="/v1",
            priced_as="openai",
        ),
        Preset(
            "anthropic",
            "Anthropic",
            "https://api.anthropic.com/v1",
            "claude-sonnet-4-5",
            "anthropic",
            default_path="/v1",
            key_header="x-api-key",
            headers={"anthropic-version": "2026-10-21"},
            context_tokens=200_000,
            priced_as="anthropic",
        ),
        Preset(
            "gemini",
            "Gemini",
            "https://generativelanguage.googleapis.com/v1beta",
            "gemini-2.5-flash",
            "gemini",
            default_path="/v1beta",
            key_header="x-goog-api-key",
            priced_as="google",
        ),
        Preset(
            "azure_openai",
            "Azure OpenAI",
            "",
            "The deployment's name",
            "responses",
            example_url="https://YOUR-RESOURCE.openai.azure.com",
            default_path="/openai/v1",
            key_header="api-key",
            priced_as="azure",
        ),
        Preset(
            "openrouter",
            "OpenRouter",
            "https://openrouter.ai/api/v1",
            "openai/gpt-4.1",
            default_path="/api/v1",
            priced_as="openrouter",
        ),
        Preset(
            "groq",
            "Groq",
            "https://api.groq.com/openai/v1",
            "llama-3.3-70b-versatile",
            default_path="/openai/v1",
            priced_as="groq",
        ),
        Preset(
            "deepseek",
            "DeepSeek",
            "https://api.deepseek.com",
            "deepseek-chat",
            context_tokens=64_000,
            priced_as="deepseek",
            needs_reasoning_content=True,
        ),
        Preset(
            "mistral",
            "Mistral",
            "https://api.mistral.ai/v1",
            "mistral-large-latest",
            default_path="/v1",
            priced_as="mistral",
            takes_stream_options=False,
            needs_short_call_ids=True,
            needs_reply_after_results=True,
        ),
        _local("ollama", "Ollama", 11434, "llama3.2"),
        _local("vllm", "vLLM", 8000),
        _local("llama_cpp", "llama.cpp", 8080),
        Preset(
            "openai_compatible",
            "Another OpenAI-compatible server",
            needs_key=False,
            context_tokens=32_768,
            max_output_tokens=4096,
        ),
        Preset(
            "openai_agents",
            "OpenAI Agents API (OpenAI keeps the conversation)",
            "https://api.openai.com/v1",
            "gpt-4.1",
            "agents",
            default_path="/v1",
            headers={"OpenAI-Beta": "agents=v1"},
            priced_as="openai",
        ),
    )
}


def provider_choices() -> list[tuple[str, str]]:
    return [(preset.key, preset.label) for preset in PRESETS.values() if not preset.locate]
