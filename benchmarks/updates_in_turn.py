"""Three updates in a row, over HTTP: bags, coats, and two views that nobody was enrolled from.

CASIA-B 075-124 are enrolled, and 075-099 send each lesson. Cells are as in `benchmarks.updates`.
"""

from pathlib import Path

import typer

from benchmarks.common import fresh_server, print_row
from benchmarks.updates import Walks, update
from mien.evaluation.gait_sets import GALLERY_SEQUENCES

NEW_VIEWS = ("000", "018")


def main(casia: Path, method: str = "ilgaco"):
    with fresh_server(train=True) as server:
        walks = Walks(casia, server.client)
        known = sorted({r.view for r in walks.files} - set(NEW_VIEWS))
        walks.enrol(walks.of("nm-01", "nm-02", views=known))
        lessons = {
            "bag": walks.of("bg-01", taught=True, views=known),
            "coat": walks.of("cl-01", taught=True, views=known),
            "front": walks.of(*GALLERY_SEQUENCES, taught=True, views=NEW_VIEWS),
        }
        probes = {"normal": walks.of("nm-05", views=known)}
        for who, taught in (("taught", True), ("others", False)):
            probes |= {
                f"{who}: bag": walks.of("bg-02", taught=taught, views=known),
                f"{who}: coat": walks.of("cl-02", taught=taught, views=known),
                f"{who}: front": walks.of("nm-05", "nm-06", taught=taught, views=NEW_VIEWS),
            }
        print_row("", *probes, "promoted", "seconds")
        print_row("before", *walks.cells(probes))
        for covariate, lesson in lessons.items():
            ended = update(server.client, walks.lesson(lesson), covariate, method)
            print_row(covariate, *walks.cells(probes), *ended)


if __name__ == "__main__":
    typer.run(main)
