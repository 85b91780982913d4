"""Finds where an entry names its model or a vendor. A finding only calls for a look, so this leans towards flagging."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from io import BufferedReader

from harness.store import StoredAttempt
from harness.store.stored import CHECK
from paragone_base.text import one_line
from paragone_base.trees import walk

VENDOR_WORDS = (
    *("anthropic", "claude", "openai", "chatgpt", "gpt", "gemini", "deepmind", "gemma", "grok", "xai", "deepseek"),
    *(
        "qwen",
        "alibaba",
        "kimi",
        "moonshot ai",
        "glm-",
        "zhipu",
        "mistral",
        "devstral",
        "codestral",
        "llama",
        "meta ai",
    ),
    *("minimax", "nemotron", "bytedance", "doubao", "suno", "udio", "elevenlabs", "eleven labs", "lyria", "mureka"),
    *("stability ai", "stable audio", "ace-step", "musicgen", "riffusion"),
)
# Also found in ordinary code and captions, so they count only as a credit: "made by Google".
EVERYDAY_WORDS = ("google", "meta", "microsoft", "amazon", "nvidia", "opus", "sonnet", "haiku", "codex", "copilot")
MOST_FINDINGS = 12

_SHOWN_TEXT = "text.txt"
_LONGEST_EVERYDAY_NAME = 6
_CREDIT = re.compile(r"\b(by|model|author|generator|credits?|am|(made|built|created|generated) with)\W{1,4}$")
_BASE64 = re.compile(r"[a-z0-9+/]{120,}")
_IS_PRINTABLE = bytes(0x20 <= byte <= 0x7E for byte in range(256))
_SHORTEST_RUN = b"\1" * 8
_TAGS = re.compile(r"<(script|style)\b.*?(?:</\1|\Z)|<[a-z/][^<>]*>", re.DOTALL)
_SEPARATORS = re.compile(r"[\s._/-]+")
_BLOCK = 2**22
_OVERLAP = 400
_BINARY_END = 2**18


@dataclass(frozen=True)
class Giveaway:
    """A word that may betray the model, where it is, and the text around it."""

    word: str
    place: str
    excerpt: str

    def __str__(self) -> str:
        return f"{self.word!r} in {self.place}"


@dataclass(frozen=True)
class _Term:
    word: str
    start: str
    pattern: re.Pattern[str]
    in_code: bool
    in_prose: bool


def find_giveaways(stored: StoredAttempt, extra_words: Iterable[str] = ()) -> list[Giveaway]:
    """Search an entry's files, their names and the text that it shows."""
    terms = _terms(stored, extra_words)
    found: dict[tuple[str, str], Giveaway] = {}
    for place, text, is_prose in _texts(stored):
        for term in terms:
            if term.start in text and (term.word, place) not in found and (excerpt := _search(term, text, is_prose)):
                found[term.word, place] = Giveaway(term.word, place, excerpt)
                if len(found) == MOST_FINDINGS:
                    return list(found.values())
    return list(found.values())


def without_names(text: str, stored: StoredAttempt) -> str:
    """Blank out the names of an entry's model, and of vendors, in a text from that entry."""
    names = stored.record.model_alone, str(stored.record.model_settings.get("model", ""))
    terms = _terms(stored, [name.rpartition("/")[2] for name in names])
    for term in sorted((term for term in terms if term.in_prose), key=lambda term: -len(term.word)):
        text = re.sub(term.pattern.pattern, "[name]", text, flags=re.IGNORECASE)
    return text


def _terms(stored: StoredAttempt, extra_words: Iterable[str]) -> list[_Term]:
    record = stored.record
    brief = f"{record.brief.title} {record.brief.text}".lower()
    # A word that the brief uses is an everyday word for this entry.
    return [
        replace(term, in_code=False, in_prose=False) if term.start in brief and term.pattern.search(brief) else term
        for term in _model_terms(record.model_alone.lower(), tuple(extra_words))
    ]


@lru_cache(maxsize=1024)
def _model_terms(model: str, extra_words: tuple[str, ...]) -> list[_Term]:
    own = {model, model.rsplit("/", 1)[-1]}
    terms = {}
    for word in [*EVERYDAY_WORDS, *sorted(own), *VENDOR_WORDS, *(word.lower() for word in extra_words)]:
        if len(word) < 3 or not word.strip("._/- "):
            continue
        # The first letters come first, so that the search can skip ahead to them.
        parts = _SEPARATORS.split(word.strip("._/- "))
        first, *rest = map(re.escape, parts)
        end = r"-\d" if word.endswith("-") else r"(?!\d)" if word[-1].isdigit() else "(?![a-z])"
        pattern = re.compile(r"[\s._/-]?".join([f"{first}(?<![a-z0-9]{first})", *rest]) + end)
        everyday = word in EVERYDAY_WORDS and word not in own
        # A model may be called "alpha", and so is an option in every scene's code.
        short = word in own and word not in VENDOR_WORDS and word.isalpha() and len(word) <= _LONGEST_EVERYDAY_NAME
        terms[word] = _Term(word, parts[0], pattern, in_code=not (everyday or short), in_prose=not everyday)
    return list(terms.values())


def _search(term: _Term, text: str, is_prose: bool) -> str | None:
    for match in term.pattern.finditer(text):
        before = text[max(0, match.start() - 40) : match.start()]
        if (term.in_prose if is_prose else term.in_code) or _CREDIT.search(before):
            return one_line(" ".join((before + text[match.start() : match.end() + 40]).split()))
    return None


def _texts(stored: StoredAttempt) -> Iterator[tuple[str, str, bool]]:
    """Yield each text to search: where it is, the text in lower case, and whether it is prose rather than code."""
    if (shown := stored.folder / CHECK / _SHOWN_TEXT).is_file():
        yield "what the scene shows", shown.read_text(encoding="utf-8", errors="replace").lower(), True
    for item in walk(stored.output):
        name = one_line(str(item.path))
        yield "a file's name", name.lower(), False
        if item.is_file:
            with item.open() as file:
                for block in _readable_blocks(file, item.status.st_size):
                    text = _BASE64.sub(" ", block.decode(errors="replace").lower())
                    yield name, text, False
                    if item.path.suffix.lower() in (".html", ".htm", ".svg"):
                        yield name, _TAGS.sub(" ", text), True


def _readable_blocks(file: BufferedReader, size: int) -> Iterator[bytes]:
    """Yield the searchable parts of a file: all of a text file, a GLB's JSON, or the metadata at a binary's ends."""
    start = file.read(_BINARY_END)
    if start.startswith(b"glTF"):
        size = int.from_bytes(start[12:16], "little") + 20
    elif b"\0" in start:
        file.seek(max(len(start), size - _BINARY_END))
        yield b"\n".join(_printable_runs((start + file.read()).replace(b"\0", b" ")))
        return
    for offset in range(0, size, _BLOCK):
        file.seek(offset)
        if not (block := file.read(min(_BLOCK + _OVERLAP, size - offset))):
            return
        yield block


def _printable_runs(data: bytes) -> Iterator[bytes]:
    """The runs of text in binary data. A regular expression takes several times as long over an MP3."""
    mask, end = data.translate(_IS_PRINTABLE) + b"\0", 0
    while (start := mask.find(_SHORTEST_RUN, end)) >= 0:
        yield data[start : (end := mask.find(b"\0", start))]
