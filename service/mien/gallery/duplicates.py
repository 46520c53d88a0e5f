"""Ids that are likely one person, for an operator to merge."""

from mien.gallery.search import Searcher
from mien.schemas import Duplicate


def likely_duplicates(searcher: Searcher, limit: int) -> list[Duplicate]:
    raise NotImplementedError
