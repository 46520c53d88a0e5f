"""People from cameras that no model saw, enrolled and found over HTTP: 3DPeS and CAVIAR4REID."""

import sys
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import typer
from PIL import Image

from benchmarks.common import fresh_server, print_row
from mien.client import Refused
from mien.core.vectors import unit
from mien.evaluation.image_sets import peta

UNSEEN = ("3DPeS", "CAVIAR4REID")


def halves(subset):
    """The first half of each person's pictures, by name, and the second."""
    by_person = defaultdict(list)
    for shot in peta(subset).train:
        by_person[shot.person].append(shot)
    gallery, queries = [], []
    for shots in by_person.values():
        middle = (len(shots) + 1) // 2
        gallery += shots[:middle]
        queries += shots[middle:]
    return gallery, queries


def alone(network, gallery, queries):
    """Rank-1 of an OpenVINO network on whole crops, with nothing of Mien's in between."""
    sys.modules["openvino.tools.ovc"] = None  # importing it reports to Intel
    import openvino

    model = openvino.Core().compile_model(network, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})

    def vectors(shots):
        crops = (cv2.resize(cv2.imread(str(shot.path)), (128, 256)) for shot in shots)
        return unit(np.concatenate([model(c.transpose(2, 0, 1)[None])[0] for c in crops]))

    nearest = (vectors(queries) @ vectors(gallery).T).argmax(1)
    return 100 * np.mean(
        [gallery[n].person == q.person for n, q in zip(nearest, queries, strict=True)]
    )


def no_box(shot):
    return None


def whole(shot):
    with Image.open(shot.path) as image:
        return (0, 0, *image.size)


def enrol(client, gallery, box_of):
    refused = 0
    for shot in gallery:
        try:
            client.enrol(shot.person, shot.path, box=box_of(shot))
        except Refused:
            refused += 1
    return refused


def answers(client, queries, box_of, clothes):
    """The first name and the decision for each query. A refusal counts as a miss."""
    for shot in queries:
        try:
            answer = client.query(shot.path, top_k=1, clothes=clothes, box=box_of(shot))
            yield answer.matches[0].person_id == shot.person, answer.decision == "match"
        except Refused:
            yield False, False


def rank1(client, queries, box_of, clothes):
    return 100 * np.mean([right for right, _ in answers(client, queries, box_of, clothes)])


def unknown(client, queries, box_of, clothes, strangers):
    """The shares of strangers, and of enrolled people under their own name, that are accepted."""
    right, accepted = np.array(list(answers(client, queries, box_of, clothes))).T
    stranger = np.array([shot.person in strangers for shot in queries])
    return 100 * accepted[stranger].mean(), 100 * (right & accepted)[~stranger].mean()


def main(peta_root: Path, peer: Path | None = None):
    """`peer` is an OpenVINO .xml, which is run alone and then imported."""
    for name in UNSEEN:
        gallery, queries = halves(peta_root / name)
        people = sorted({shot.person for shot in gallery})
        print(f"{name}: {len(people)} people, {len(gallery)} enrolled, {len(queries)} queries")
        with fresh_server() as server:
            client = server.client
            print_row(name, "refused at enrolment", enrol(client, gallery, no_box))
            for clothes in ("auto", "same", "changed"):
                print_row(name, f"clothes={clothes}", rank1(client, queries, no_box, clothes))
            strangers = set(people[::2]) & {person.person_id for person in client.people()}
            for person in strangers:
                client.delete_person(person)
            shares = unknown(client, queries, no_box, "auto", strangers)
            print_row(name, "strangers, enrolled accepted", *shares)
        if peer:
            print_row(name, "the peer alone", alone(peer, gallery, queries))
            with fresh_server() as server:
                enrol(server.client, gallery, whole)
                server.run("models", "import", peer, "--preset", "openvino", "--force")
                print_row(name, "the peer, imported", rank1(server.client, queries, whole, "same"))


if __name__ == "__main__":
    typer.run(main)
