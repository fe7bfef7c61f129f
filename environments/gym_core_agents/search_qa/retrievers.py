"""What answers a search: a problem's own articles, the user's corpus, or a Search-R1 server."""

import time
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, Self

import httpx
from pydantic import Field, model_validator

from gym_core import InputError, RunError, waiting
from gym_core_agents import search
from gym_core_agents.official import Source
from gym_core_agents.search_qa.encyclopaedia import Article, Question
from gym_core_families.paths import AbsolutePath
from gym_core_families.tables import FileSettings, records

Retriever = Callable[[str, int], list[Article]]
_TRIES, _SECONDS = 3, 60
_COLUMNS = ("contents", "text", "title")


class SearchSettings(Source, search.Indexed):
    corpus: AbsolutePath = Field(None, description="Passages, for the questions in `path`.")
    retriever: str | None = Field(
        None, pattern=r"^https?://", description="A Search-R1 server's URL, in place of a corpus."
    )
    passages: int = Field(3, ge=1, le=100, description="That a search returns.")
    partial_credit: bool = Field(False, description="Pay an inexact answer its F1.")

    @classmethod
    def may_change(cls, key: tuple[str | int, ...]) -> bool:
        return key[0] in ("path", "index", "corpus", "retriever")

    @model_validator(mode="after")
    def _one_thing_to_search(self) -> Self:
        if bool(self.corpus) + bool(self.retriever) != bool(self.path):
            raise ValueError("give the questions' `path` with either a `corpus` or a `retriever`")
        return self


def retriever_for(question: Question, settings: SearchSettings) -> Retriever:
    if question.articles:
        return _of_articles(question.articles)
    if settings.retriever:
        return partial(_ask_server, settings.retriever)
    if not settings.corpus:
        raise InputError("this question has no articles, so it needs a `corpus` or a `retriever`")
    return of_corpus(settings.corpus, settings.index)


@lru_cache(maxsize=256)  # a group's rollouts search the same articles
def _of_articles(articles: tuple[Article, ...]) -> Retriever:
    index = search.Index.of(f"{each.title} {each.text}" for each in articles)
    return lambda query, most: [articles[place] for place in index.search(query, most)]


def of_corpus(corpus: str, parent: str | None) -> Retriever:
    """Open a corpus's index, after building it if need be."""
    if not Path(corpus).is_file():
        raise InputError(f"there is no file {corpus}", ("settings", "corpus"))
    folder = search.folder_for([Path(corpus)], parent)
    search.build(folder, lambda draft: _documents(corpus))
    index = search.opened(folder)
    return lambda query, most: [Article(*index.document(n)) for n in index.search(query, most)]


def _documents(corpus: str) -> Iterator[search.Document]:
    for where, row in records(FileSettings(path=corpus, split="all"), _COLUMNS):
        if isinstance(row, InputError):
            raise InputError(f"{where}: {row}")
        if not isinstance(row.get("contents", row.get("text")), str):
            raise InputError(f"{where}: a passage needs `contents`, or `text` and any `title`")
        article = _article(row)
        yield f"{article.title} {article.text}", (article.title, article.text)


def _article(row: Mapping[str, Any]) -> Article:
    """Read a passage. In Search-R1's, the first line of `contents` is the title."""
    if "contents" not in row:
        return Article(str(row.get("title") or ""), row["text"])
    title, newline, text = row["contents"].partition("\n")
    return Article(title, text) if newline else Article("", title)


def _ask_server(url: str, query: str, most: int) -> list[Article]:
    url = f"{url.rstrip('/').removesuffix('/retrieve')}/retrieve"
    body = {"queries": [query], "topk": most, "return_scores": True}
    for attempt in range(_TRIES):
        try:
            with waiting(_SECONDS + _TRIES):
                time.sleep(attempt / 2)
                found = _client().post(url, json=body).raise_for_status().json()["result"][0]
            return [_article(each["document"]) for each in found[:most]]
        except (httpx.HTTPError, ValueError, LookupError, TypeError, AttributeError) as error:
            cause = f"{error!r:.200}"
    raise RunError(f"the retriever at {url} gave no passages in {_TRIES} tries: {cause}")


@cache
def _client() -> httpx.Client:
    return httpx.Client(timeout=_SECONDS, trust_env=False)
