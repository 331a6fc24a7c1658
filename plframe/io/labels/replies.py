"""The class that a language model's reply gives, if it plainly gives one.

A wrong vote costs more than a lost one. So a few plain forms are read, and all else is no vote.
"""

import re
from collections.abc import Sequence

from plframe.data.spellings import class_key, in_usual_width, undecorated

_THOUGHT = re.compile(
    r"\s*<(think|thinking|thought|reasoning|analysis)>.*?(</\1>|\Z)|\A.*</think>",
    re.DOTALL | re.IGNORECASE,
)
_TAGGED = re.compile(r"<(answer|label|category|class)>([^<]*)</\1>", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+|\s*\n\s*")
_DOUBT = re.compile(
    r"\b(not?|never|neither|nor|non|cannot|unable|unsure|unclear|uncertain|hardly|without|if"
    r"|whether|either|unless|maybe|perhaps|might|could|may|doubt\w*|unlikely|wrong\w*|false\w*"
    r"|incorrect\w*|sorry|claims?)\b|n['’]t\b",
    re.IGNORECASE,
)
_SECOND_THOUGHT = re.compile(r"\?|\b(or|but|however|actually|though|although)\b", re.IGNORECASE)
_LEADS_IN = re.compile(
    r"(\b(is|are|as|be|say|it['’]s|under|choose)|:)"
    r"( (an?|the|clearly|definitely|overall|mostly|therefore|(most )?likely))*\s*$",
    re.IGNORECASE,
)
_LEADS_OUT = re.compile(
    r"\s*($|[.!,;:(–—]|- )"
    r"| (because|since|as|overall|in tone|sentiment|review|one|category|class|label)\b",
    re.IGNORECASE,
)
_MARKS = re.compile(r"[*`\"“”]|(?<!\w)['‘_]+|['’_]+(?!\w)")
_LONGEST = 20_000  # characters


def without_reasoning(reply: str) -> str:
    """Open models write their reasoning before the answer, between tags."""
    return _THOUGHT.sub("", reply).strip() if "<" in reply else reply


class ReplyReader:
    def __init__(self, classes: Sequence[str]) -> None:
        self._classes = {class_key(name): name for name in classes}
        longest_first = sorted(map(undecorated, classes), key=len, reverse=True)
        # A class of one letter is matched in its own case, since `a` is also a word.
        names = (re.escape(n) if len(n) == 1 else f"(?i:{re.escape(n)})" for n in longest_first)
        self._mention = re.compile(rf"(?<![\w+#/-])(?:{'|'.join(names)})(?![\w+#/-]|\.\d)")

    def looks_like_reply(self, cell: str) -> bool:
        """Whether it is words about the row, and no misspelt or forgotten class."""
        words = len(cell.split())
        is_sentence = words > 1 and cell.rstrip().endswith((".", "!", "?"))
        return is_sentence or words > 3 or bool(_DOUBT.search(cell)) or bool(self.class_in(cell))

    def class_in(self, reply: str) -> str | None:
        if len(reply) > _LONGEST:
            return None
        text = in_usual_width(without_reasoning(reply)).strip()
        lines = [line for line in text.splitlines() if line.strip()]
        alone = [*(found[2] for found in _TAGGED.finditer(text)), *lines]
        if found := {self._classes.get(class_key(each)) for each in alone} - {None}:
            return found.pop() if len(found) == 1 else None
        sentences = _SENTENCE_END.split(_MARKS.sub("", text))
        last = self._classes.get(class_key(sentences[-1]))
        if last and ":" in sentences[-1]:  # "Answer: cat", after any reasons
            return last
        mentioned = {self._classes.get(class_key(name)) for name in self._mention.findall(text)}
        if len(mentioned) != 1 or _SECOND_THOUGHT.search(text):
            return None
        naming = [each for each in sentences if self._mention.search(each)]
        return mentioned.pop() if naming and all(map(self._affirms, naming)) else None

    def _affirms(self, sentence: str) -> bool:
        """Whether it starts with its class, or says that the row is one."""
        found = self._mention.search(sentence)
        assert found is not None
        before, after = sentence[: found.start()], sentence[found.end() :]
        stands_alone = not before.strip() or bool(_LEADS_IN.search(before))
        until_reasons = re.split(r"\b(?:because|since|as)\b", after)[0]
        doubted = _DOUBT.search(before + " " + until_reasons)
        return stands_alone and bool(_LEADS_OUT.match(after)) and not doubted
