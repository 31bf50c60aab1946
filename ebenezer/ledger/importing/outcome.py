"""The limits on a file, and the ways in which one is turned away."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

MAX_BYTES = 20 * 1024 * 1024
MAX_ROWS = 200_000
MAX_COLUMNS = 256
MAX_UNPACKED_BYTES = 200 * 1024 * 1024  # 200,000 rows of a workbook are about 120 MB of XML.
MAX_PARTS = 500  # Files in a zip, or tables in a file.
MAX_NESTING = 20
MAX_PROBLEMS = 50

Answers = Mapping[str, str]


@dataclass(frozen=True)
class Remark:
    """A place in the file, and why it is wrong or left out."""

    where: str
    reason: str


@dataclass(frozen=True)
class Choice:
    value: str
    label: str


@dataclass(frozen=True)
class Question:
    field: str
    text: str
    choices: tuple[Choice, ...]
    free_text: bool = False


class Refused(Exception):
    """Nothing was stored: the file has faults, or cannot be read without an answer."""

    def __init__(self, detail: str, problems: Sequence[Remark] = (), questions: Sequence[Question] = ()):
        super().__init__(detail, problems, questions)
        self.detail, self.problems, self.questions = detail, problems, questions

    def __str__(self) -> str:
        return self.detail


class TooLarge(Refused):
    pass


class BadValue(ValueError):
    """What is wrong with a cell. Whoever catches it knows the row."""


def faulty(problems: Sequence[Remark], questions: Sequence[Question] = ()) -> Refused:
    first = "; ".join(f"{problem.where}: {problem.reason}" for problem in problems[:3])
    more = " (and more)" if len(problems) > 3 else ""
    return Refused(f"Nothing was imported. {first}{more}.", problems[:MAX_PROBLEMS], questions)


def asking(*questions: Question) -> Refused:
    more = f" ({len(questions) - 1} more to answer.)" if len(questions) > 1 else ""
    return Refused(f"Nothing was imported yet. {questions[0].text}{more}", (), questions)


def answer(answers: Answers, question: Question) -> str:
    """The user's choice. Until there is one, the file is refused with the question."""
    given = answers.get(question.field, "").strip().casefold()
    for choice in question.choices:
        if choice.value.casefold() == given:
            return choice.value
    raise asking(question)


def field_name(topic: str, subject: str) -> str:
    # Clients disagree on how to send a quote or a backslash in a form field's name.
    return f"{topic}:{subject}".replace('"', "").replace("\\", "")


def choices(**labels: str) -> tuple[Choice, ...]:
    return tuple(Choice(value, label) for value, label in labels.items())


def tidy(text: str, length: int = 200) -> str:
    """One line of text that a database and a page can both hold."""
    if not text.isprintable():
        text = "".join(letter if letter.isprintable() else " " for letter in text[: length * 2])
    return " ".join(text.split())[:length]


def quoted(cell: str) -> str:
    return f'"{tidy(cell, 60)}"'
