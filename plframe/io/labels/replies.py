"""The class that a language model's reply gives, if it plainly gives one.

A wrong vote costs more than a lost one. So a few plain forms are read, and all else is no vote.
"""

import re
from collections.abc import Sequence

from plframe.data.spellings import class_key, in_usual_width, undecorated

_THOUGHT = re.compile(
    r"\s*<(think|thinking|thought|reasoning|analysis)>.*?(</\1>|\Z)|\A.*(</think>|\[/think\])",
    re.DOTALL | re.IGNORECASE,
)
_TAGGED = re.compile(r"<(answer|label|category|class)>([^<]*)</\1>", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+|\s*\n\s*")
_DOUBT = re.compile(
    r"\b(not?|never|neither|nor|non|cannot|unable|unsure|unclear|uncertain|hardly|without|if"
    r"|whether|either|unless|maybe|perhaps|might|could|may|doubt\w*|unlikely|wrong\w*|false\w*"
    r"|incorrect\w*|sorry|claims?|mistake\w*|example|ruled?|exclude\w*|reject\w*|least|stretch)\b|n['’]t\b",
    re.IGNORECASE,
)
_REFUSAL = re.compile(r"\b(I (can ?not|can['’]t|am unable|won['’]t)|sorry|as an AI|please)\b", re.I)
_SECOND_THOUGHT = re.compile(r"\?|\b(or|but|however|actually|though|although)\b", re.IGNORECASE)
_LEADS_IN = re.compile(
    r"(\b(is|are|as|(would|should) be|say|it['’]s|under|choose)|:)"
    r"( (an?|the|clearly|definitely|overall|mostly|therefore|(most )?likely))*\s*$",
    re.IGNORECASE,
)
_LEADS_OUT = re.compile(
    r"\s*($|[.!,;]|[:(–—](?!\s*\d)|- (?!\d))"
    r"| (because|since|as|overall|in tone|sentiment|review|one|category|class|label)\b",
    re.IGNORECASE,
)
_MARKS = re.compile(r"[*`\"“”]|(?<!\w)['‘_]+|['’_]+(?!\w)")
_LONGEST = 20_000  # characters


def without_reasoning(reply: str) -> str:
    """Open models write their reasoning before the answer, between tags."""
    return _THOUGHT.sub("", reply).strip() if "<" in reply or "[/" in reply else reply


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
        if _REFUSAL.search(text):
            return None
        sentences = _SENTENCE_END.split(_MARKS.sub("", text))
        naming = [each for each in sentences if self._mention.search(each)]
        affirmed = {self._first_class(each) for each in naming if self._affirms(each)}
        lines = text.splitlines() or [""]
        answers = [*(found[2] for found in _TAGGED.finditer(text)), lines[-1]]
        answers += sentences[-1:] if ":" in sentences[-1] else []  # "Answer: cat", after reasons
        concluded = {self._classes.get(class_key(each)) for each in answers} - {None}
        opening = {self._classes.get(class_key(lines[0]))} - {None}
        if concluded or opening:
            found = concluded | opening if concluded else opening | affirmed
            listed = {self._classes.get(class_key(line)) for line in lines} - {None}
            return found.pop() if len(found | listed) == 1 else None
        mentioned = {self._first_class(name) for name in self._mention.findall(text)}
        is_plain = len(mentioned) == 1 and all(map(self._affirms, naming))
        return mentioned.pop() if is_plain and naming and not _SECOND_THOUGHT.search(text) else None

    def _first_class(self, text: str) -> str | None:
        found = self._mention.search(text)
        return self._classes.get(class_key(found[0])) if found else None

    def _affirms(self, sentence: str) -> bool:
        """Whether it starts with its class, or says that the row is one."""
        found = self._mention.search(sentence)
        assert found is not None
        before, after = sentence[: found.start()], sentence[found.end() :]
        stands_alone = not before.strip() or bool(_LEADS_IN.search(before))
        until_reasons = re.split(r"\b(?:because|since|as)\b", after)[0]
        doubted = _DOUBT.search(before + " " + until_reasons)
        return stands_alone and bool(_LEADS_OUT.match(after)) and not doubted
