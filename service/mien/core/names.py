"""Text that users choose: person ids, covariates, cameras and key names."""

import unicodedata

from mien.core.errors import BadInput

MAX_LENGTH = 200
_STROKED = str.maketrans("øłđħı", "oldhi")


def normalised(text: str) -> str:
    """The same name however it was typed: macOS, for one, splits accents from their letters."""
    return unicodedata.normalize("NFC", text).strip()


def clean_name(text: str, field: str = "person_id") -> str:
    name = normalised(text)
    if not 0 < len(name) <= MAX_LENGTH:
        raise BadInput(f"`{field}` must have 1 to {MAX_LENGTH} characters.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise BadInput(f"`{field}` must not hold line breaks or other control characters.")
    if name in (".", ".."):
        raise BadInput(f"`{field}` cannot be {name!r}, which no URL can hold. Choose another.")
    return name


def optional_name(text: str | None, field: str) -> str | None:
    return clean_name(text, field) if text and text.strip() else None


def folded(text: str) -> str:
    """Without case and accents, for searching. The two databases would each fold differently."""
    split = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return "".join(c for c in split if not unicodedata.combining(c)).translate(_STROKED)
