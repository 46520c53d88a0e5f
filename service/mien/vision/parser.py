"""The built-in human parser."""

from mien.core.parsing import PARSER_SIZE, Parsing
from mien.core.pixels import Pixels
from mien.media.resizing import resize
from mien.models.session import Session


class Parser:
    def __init__(self, session: Session) -> None:
        self.session = session

    def __call__(self, pixels: Pixels) -> Parsing:
        return Parsing(
            self.session.run(pixels=resize(pixels, *PARSER_SIZE)[None])[0], self.session.sha256
        )
