"""BM25 search, with Lucene's stop words and stemming, and the constants that Pyserini gives it."""

import json
import logging
import mmap
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from shutil import rmtree
from threading import Lock
from typing import Any, Self

import bm25s
import numpy as np
import Stemmer
from bm25s.stopwords import STOPWORDS_EN
from filelock import FileLock
from pydantic import Field

from gym_core import Illegal, InputError, Settings
from gym_core_families.paths import AbsolutePath

MAX_QUERY_CHARS = 1000
_FORMAT = 1
_WORD = re.compile(r"\w+(?:['.]\w+)*")
_STOP_WORDS = frozenset(STOPWORDS_EN)
_STEMMER, _STEMMING = Stemmer.Stemmer("porter"), Lock()
Document = tuple[str, Any]
"""The text that is searched, and the JSON that a search gives back."""


class Indexed(Settings):
    index: AbsolutePath = Field(None, description="For search indexes; else beside the data.")


def check_query(query: str) -> None:
    if len(query) > MAX_QUERY_CHARS:
        raise Illegal(f"a query has at most {MAX_QUERY_CHARS:,} characters")


class Index:
    def __init__(self, ranker: bm25s.BM25) -> None:
        self._ranker = ranker

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        return cls(_ranker(texts))

    def search(self, query: str, most: int) -> list[int]:
        """Return the places of the best documents that share a word with the query."""
        check_query(query)
        if not (words := _words(query)):
            return []
        scores = self._ranker.get_scores(words)
        found = np.flatnonzero(scores)
        if len(found) > most:
            found = found[scores[found] >= np.partition(scores[found], -most)[-most]]
        return list(found[np.argsort(-scores[found], kind="stable")[:most]].tolist())


class StoredIndex(Index):
    """An index in a folder, with its documents. Both are mapped, so workers share their memory."""

    def __init__(self, folder: Path) -> None:
        super().__init__(bm25s.BM25.load(folder, mmap=True, show_progress=False))
        self._ends = np.load(folder / "ends.npy", mmap_mode="r")
        with (folder / "documents.jsonl").open("rb") as file:
            self._lines = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def document(self, place: int) -> Any:
        return json.loads(self._lines[self._ends[place] : self._ends[place + 1]])


@lru_cache(maxsize=8)
def opened(folder: Path) -> StoredIndex:
    return StoredIndex(folder)


def folder_for(sources: Sequence[Path], parent: str | None) -> Path:
    """Return where the index of these files is kept. A file that changes gets another."""
    stamps = [(each.name, each.stat().st_size, each.stat().st_mtime_ns) for each in sources]
    name = blake2b(repr((_FORMAT, stamps)).encode(), digest_size=8).hexdigest()
    return Path(parent or sources[0].parent / ".gym_core_index", name)


def build(folder: Path, read: Callable[[Path], Iterable[Document]]) -> None:
    """Write the index, unless it is there. `read` may add files to the folder that it is given."""
    if folder.exists():
        return
    draft = folder.with_suffix(".draft")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not folder.exists():
                logging.getLogger(__name__).warning("building a search index, once, in %s", folder)
                rmtree(draft, ignore_errors=True)
                draft.mkdir()
                _ranker(_stored(read(draft), draft)).save(draft, show_progress=False)
                draft.rename(folder)
    except OSError as error:
        reason = f"cannot write a search index in {folder.parent}: {error.strerror}"
        raise InputError(reason, ("settings", "index")) from None


def _stored(documents: Iterable[Document], folder: Path) -> Iterator[str]:
    ends = array("q", [0])
    with (folder / "documents.jsonl").open("wb") as file:
        for text, document in documents:
            ends.append(ends[-1] + file.write(json.dumps(document).encode() + b"\n"))
            yield text
    if len(ends) == 1:
        raise InputError("there is no document to search")
    np.save(folder / "ends.npy", np.array(ends))


def _ranker(texts: Iterable[str]) -> bm25s.BM25:
    # Numbered here, since the library would number the words in the order of a set.
    numbers: dict[str, int] = {}
    rows = [[numbers.setdefault(word, len(numbers)) for word in _words(text)] for text in texts]
    ranker = bm25s.BM25(k1=0.9, b=0.4)
    ranker.index((rows, numbers), show_progress=False)
    return ranker


def _words(text: str) -> list[str]:
    return [_stem(word) for word in _WORD.findall(text.lower()) if word not in _STOP_WORDS]


@lru_cache(maxsize=2**16)
def _stem(word: str) -> str:
    with _STEMMING:  # a stemmer keeps state
        return str(_STEMMER.stemWord(word.removesuffix("'s")))
