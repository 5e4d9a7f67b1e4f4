"""Messages name an option as the command line does. This serves those who read them elsewhere."""

import re

_QUOTED = re.compile(r"“[^”]*”|„[^“]*“|«[^»]*»")
_OPTION = re.compile(r"(?<![\w'-])--([a-z][a-z-]*)")
NEXT_SENTENCE = re.compile(r"(?<=[.!?])\s+(?=[A-ZÁÄÉÖÜ¿“„«-])")
# Any other option is the keyword of the same name.
_IN_PYTHON = {
    "pass-mark": '.with_pass_marks({"Exam": 50})',
    "where": ".where(…)",
    "if": "antecedents=",
    "then": "consequents=",
    "all": "prune=False",
    "set": "sets=",
    "column": "columns=",
    "format": ".save(…)",
}


def without_options(text: str) -> str:
    """Without the sentences that go on to say what to type. The first one states the fact."""
    if not _options(text):
        return text
    first, *later = NEXT_SENTENCE.split(text)
    return " ".join([first, *(sentence for sentence in later if not _options(sentence))])


def python_note(text: str) -> str | None:
    """How the options that a text names are written in Python."""
    written = [
        f"--{name} is {_IN_PYTHON.get(name, name.replace('-', '_') + '=')}"
        for name in dict.fromkeys(_options(text))
    ]
    return f"In Python, {', and '.join(written)}" if written else None


def _options(text: str) -> list[str]:
    return _OPTION.findall(_QUOTED.sub("", text))
