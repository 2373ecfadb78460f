"""Keeping text from users as text."""

import re

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ZERO_WIDTH = "\u200b"


def printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", _COLOUR.sub("", text.replace("\r\n", "\n")))


def one_line(text: str, limit: int) -> str:
    text = re.sub(r"[\n\t]+", " ", printable(text))
    return text if len(text) <= limit else text[: limit - 1] + "…"


def without_commands(text: str) -> str:
    """Defuse the `::command` and `##[command]` lines that a CI runner would obey in a log."""
    text = re.sub(r"(?m)^((?:\s|\x1b\[[0-9;]*m)*):(?=:)", rf"\1:{_ZERO_WIDTH}", text)
    return text.replace("##[", f"##{_ZERO_WIDTH}[")


def code(value: object) -> str:
    """A Markdown code span, in which nothing is a mention, a link or a tag."""
    text = one_line(str(value), 200) or " "
    fence = "`" * (_longest_backtick_run(text) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"{fence}{text}{fence}"


def cell(markdown: str) -> str:
    """A table splits at a pipe even inside a code span."""
    return markdown.replace("|", "\\|")


def block(text: str) -> str:
    text = printable(text)
    fence = "`" * max(3, _longest_backtick_run(text) + 1)
    return f"{fence}text\n{text}\n{fence}"


def prose(text: str) -> str:
    """A sentence that may hold names from users. Each word that is not plain becomes a code span."""

    def guard(match: re.Match[str]) -> str:
        opening, word, closing = match.groups()
        is_plain = re.fullmatch(r"[A-Za-z]+(['-][A-Za-z]+)*|\d{1,6}([.,]\d+)*%?", word)
        return match[0] if is_plain else f"{opening}{code(word)}{closing}"

    def guarded(word: str) -> str:
        if quoted := re.fullmatch(r"`([^`]+)`([.,;:]?)", word):
            return code(quoted[1]) + quoted[2]
        return re.sub(r"^([('\"]?)(.+?)(['\"]?\)?[.,;:]?)$", guard, word)

    # A command that a message quotes stays in one piece.
    return " ".join(map(guarded, re.findall(r"`[^`]+`[.,;:]?(?!\S)|\S+", one_line(text, 600))))


def _longest_backtick_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
