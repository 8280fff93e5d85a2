"""What Flan-T5 is asked. The long form has the parts of the paper's Appendix B."""

from genes_core.labels import label_key
from genes_core.settings import Prompt


def name_of(prompt: Prompt, label: str) -> str:
    return _for_label(prompt.names, label) or label


def definition_of(prompt: Prompt, label: str) -> str:
    return _for_label(prompt.definitions, label)


def rewrite_prompt(prompt: Prompt, label: str, text: str) -> str:
    name = name_of(prompt, label)
    examples = [example for example in prompt.examples if label_key(example.label) == label_key(label)]
    parts = [
        f"Do two things. First, make the comment {name}.",
        definition_of(prompt, label),
        "Second, change as few words as you can, and keep it fluent.",
        *(f"{_question(shot.source_text, name)} {shot.text}" for shot in examples[: prompt.shots]),
        _question(text, name),
    ]
    return " ".join(part for part in parts if part)


def clause_prompt(prompt: Prompt, label: str, clause: str) -> str:
    return f'Write a {name_of(prompt, label)} sentence that means the opposite of "{clause}".'


def _question(text: str, name: str) -> str:
    return f'Q: Rewrite "{text}" so that it is {name}. A:'


def _for_label(values: dict[str, str], label: str) -> str:
    return next((value for key, value in values.items() if label_key(key) == label_key(label)), "")
