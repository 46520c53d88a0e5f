import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from mien.core.errors import BadInput
from mien.core.limits import Limits
from mien.core.vectors import unit
from mien.demo.drawing import walk_silhouettes
from mien.evaluation import image_sets
from mien.evaluation.gait_sets import Recording, casia_b, cross_view_rank1, opengait_frames
from mien.evaluation.image_sets import Protocol, Shot
from mien.evaluation.inputs import read_walks
from mien.vision.intake import Intake
from tests.support.files import frame_files, write_tree


@given(st.integers(0, 999), st.booleans())
def test_cmc_and_map_equal_an_independent_computation(seed, ignore_same_outfit):
    random = np.random.default_rng(seed)
    shots = [Shot("", *map(str, random.integers((12, 3, 2)))) for _ in range(70)]
    vectors = unit(random.normal(size=(70, 8)))
    ranks, precisions = [], []
    for query, vector in zip(shots[:20], vectors, strict=False):
        kept = [
            (float(other @ vector), shot.person == query.person)
            for shot, other in zip(shots[20:], vectors[20:], strict=True)
            if shot.person != query.person
            or (
                shot.camera != query.camera
                and not (ignore_same_outfit and shot.outfit == query.outfit)
            )
        ]
        scores, hits = zip(*sorted(kept, reverse=True), strict=True)
        if any(hits):
            ranks.append(hits.index(True) + 1)
            precisions.append(average_precision_score(hits, scores))
    ranking = Protocol(shots[:20], shots[20:], ignore_same_outfit).score(vectors[:20], vectors[20:])
    assert ranking.queries == len(ranks)
    assert ranking.cmc == pytest.approx([100 * np.mean(np.array(ranks) <= k) for k in range(1, 21)])
    assert ranking.mean_ap == pytest.approx(100 * np.mean(precisions))


def read(reader, root, names):
    found = reader(write_tree(root, dict.fromkeys(names.split(), b"")))
    protocols = {
        name: [
            [f"{s.person}@{s.camera}" for s in side]
            for side in (protocol.queries, protocol.gallery)
        ]
        for name, protocol in found.protocols.items()
    }
    return [f"{shot.person}@{shot.camera}" for shot in found.train], protocols, found


def test_market(tmp_path):
    names = """bounding_box_train/0002_c1s1_1_01.jpg bounding_box_train/Thumbs.db
        query/0001_c2s1_1_00.jpg.jpg
        bounding_box_test/-1_c1s1_1_01.jpg bounding_box_test/0000_c3s1_1_01.jpg
        bounding_box_test/0001_c4s1_1_01.jpg"""
    assert read(image_sets.market1501, tmp_path, names)[:2] == (
        ["0002@1"],
        {"same clothes": [["0001@2"], ["0000@3", "0001@4"]]},
    )


def test_cuhk_names_two_cameras_and_starts_its_ids_again(tmp_path):
    names = "detected/train/0001_04.jpg detected/train/0001_05.jpg detected/val/0001_00.jpg"
    assert read(image_sets.cuhk03, tmp_path, names)[0] == [
        "train/0001@0",
        "train/0001@1",
        "val/0001@0",
    ]
    names = "campus/0007002.png campus/0007003.png"
    assert read(image_sets.cuhk01, tmp_path, names)[0] == ["0007@0", "0007@1"]


def test_peta_and_ccp(tmp_path):
    names = "archive/7_1_FRAME.bmp archive/12_a.png archive/Label.txt"
    assert [shot.person for shot in read(image_sets.peta, tmp_path, names)[2].train] == ["7", "12"]
    photos = read(image_sets.ccp, tmp_path, "photos/0009.jpg photos/0010.jpg")[2].train
    assert [(shot.path.name, shot.person) for shot in photos] == [("0009.jpg", "")]


def test_prcc(tmp_path):
    names = "rgb/train/092/C_cropped_rgb001.jpg " + " ".join(
        f"rgb/test/{c}/001/cropped_rgb001.jpg" for c in "ABC"
    )
    protocols = {"same clothes": [["001@B"], ["001@A"]], "changed clothes": [["001@C"], ["001@A"]]}
    assert read(image_sets.prcc, tmp_path, names)[:2] == (["092@C"], protocols)


def test_vc_clothes(tmp_path):
    names = "train/0001-01-02-01.jpg " + " ".join(
        f"{f}/0002-0{c}-01-01.jpg" for f in ("query", "gallery") for c in "1234"
    )
    protocols = {
        "same clothes": [["0002@02", "0002@03"]] * 2,
        "changed clothes": [["0002@03", "0002@04"]] * 2,
    }
    assert read(image_sets.vc_clothes, tmp_path, names)[:2] == (["0001@01"], protocols)


def test_ltcc_ignores_the_same_outfit(tmp_path):
    names = """train/000_1_c1_01.png query/001_1_c1_01.png
        test/001_1_c2_01.png test/001_2_c11_01.png test/002_1_c2_01.png"""
    protocols = read(image_sets.ltcc, tmp_path, names)[2].protocols
    query, gallery = unit(np.array([[1, 0]])), unit(np.array([[1, 0], [0, 1], [1, 1]]))
    assert [protocol.score(query, gallery).rank1 for protocol in protocols.values()] == [100, 0]


def test_casia_b_reads_raw_and_opengait_layouts_alike(tmp_path):
    raw, intake = walk_silhouettes(1, 10), Intake(Limits())
    write_tree(
        tmp_path, frame_files(raw, "074/nm-01/090/") | frame_files(raw[:2], "074/nm-02/090/")
    )
    ((_, aligned),) = read_walks(casia_b(tmp_path).train, intake)
    padded = np.pad(aligned.silhouettes, ((0, 0), (0, 0), (10, 10)))
    write_tree(tmp_path, {"075/cl-01/090/090.pkl": pickle.dumps(padded)})
    ((recording, unpickled),) = read_walks(casia_b(tmp_path).test, intake)
    assert (recording.person, recording.condition, recording.view) == ("075", "coat", "090")
    assert np.array_equal(unpickled.silhouettes, aligned.silhouettes)


def test_a_pickle_may_hold_arrays_only(tmp_path):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(print))
    with pytest.raises(BadInput, match="print"):
        opengait_frames(tmp_path / "a.pkl")


def test_the_gait_protocol_leaves_identical_views_out():
    views = ("000", "090", "180")
    recordings = [Recording("", p, s, v) for p in "ab" for s in ("nm-01", "nm-05") for v in views]
    # Seen from 180 degrees, the two people swap their looks.
    vectors = np.eye(2, dtype=np.float32)[
        [int((r.person == "a") != (r.view == "180")) for r in recordings]
    ]
    assert cross_view_rank1(recordings, vectors) == {
        "normal": {"000": 50, "090": 50, "180": 0, "mean": pytest.approx(100 / 3)}
    }
