"""Following people through a video, and the calls that take one person."""

import io
import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.client import Refused
from mien.core.ahead import ahead
from mien.core.box import Box
from mien.core.limits import Limits
from mien.demo.drawing import draw_walker, portrait, street, walk_video
from mien.demo.film import Passage, scenes
from mien.media.video import Video
from mien.vision.intake import Intake
from mien.vision.scanning import regions_of
from tests.support.files import photo, picture, video, wide_scene, write_tree
from tests.support.films import CROSSING, SIZE, enrol_people, filmed

IN_TURN = (Passage(1), Passage(2, 4.8))
intake = Intake(Limits())


def appearances(frames):
    return list(intake.people_in_video(Video(io.BytesIO(video(frames)), Limits()), 75))


def frames_of(*passages, size=SIZE):
    return [pixels for pixels, _ in scenes(passages, size)]


def test_someone_is_followed_behind_an_obstacle():
    frames = np.array(frames_of(Passage(1)))
    frames[:, :, 150:260] = 90
    (seen,) = appearances(frames)
    assert seen.path[0].box.x > 300 and seen.path[-1].box.x < 60
    assert np.diff([position.time for position in seen.path]).max() < 0.21


def test_someone_else_who_comes_out_from_behind_it_is_another_appearance():
    first, second = frames_of(Passage(1)), frames_of(Passage(2))
    frames = np.array(first[: len(first) // 2] + second[len(first) // 2 :])
    frames[:, :, 150:260] = 90
    assert [seen.path[0].box.x > 260 for seen in appearances(frames)] == [True, False]


def test_a_hand_held_camera_keeps_two_people_apart():
    shaken = (
        np.roll(pixels, (round(14 * np.sin(n / 3)), round(30 * np.sin(n / 4))), (0, 1))[20:, 30:-30]
        for n, pixels in enumerate(frames_of(*CROSSING, size=(260, 460)))
    )
    ends = sorted((seen.path[0].box.x, seen.path[-1].box.x) for seen in appearances(shaken))
    assert [(first > 200, last > 200) for first, last in ends] == [(False, True), (True, False)]


def test_only_what_changes_is_searched(monkeypatch):
    searched, run = [], (session := intake.for_video.detector.session).run

    def counting(pixels):
        searched.append(pixels.size)
        return run(pixels=pixels)

    monkeypatch.setattr(session, "run", counting)
    (standing,) = appearances([wide_scene(1)] * 75)
    assert len(searched) <= 6  # of 16 frames at two sizes
    assert (standing.path[-1].time > 2.9, standing.walk) == (True, None)
    searched.clear()
    (walking,) = appearances(frames_of(Passage(1)))
    assert sum(searched) < 0.4 * len(walking.path) * max(searched)


boxes = st.builds(Box, *[st.integers(0, 99)] * 2, *[st.integers(1, 20)] * 2)


@given(st.lists(boxes, max_size=5), st.lists(boxes, max_size=5))
def test_regions_hold_every_change_and_cut_nobody(moved, people):
    changed = np.zeros((120, 120), np.uint8)
    for box in moved:
        box.cut(changed)[:] = 255
    regions = regions_of(changed, people)
    assert sum(np.count_nonzero(region.cut(changed)) for region in regions) == (changed > 0).sum()
    assert all(region.shared(box) in (0, box.area) for region in regions for box in people)


def test_work_ahead_keeps_its_order_passes_errors_on_and_stops():
    made = []

    def numbers():
        try:
            yield from (made.append(n) or n for n in range(9))
            raise KeyError
        finally:
            made.append("closed")

    with pytest.raises(KeyError):
        assert all(n == number for n, number in enumerate(ahead(numbers(), lambda _: 2)))
    made.clear()
    next(early := ahead(numbers(), lambda _: 2))
    early.close()
    assert made == [0, 1, 2, "closed"]


def squats():
    figure = np.zeros((*SIZE, 3), np.uint8)
    box = draw_walker(figure, 1, 0, (200, 40), 170, frame=2)
    for number in range(100):
        scene, legs = street(*SIZE), round(85 - 22 * (1 - np.cos(number / 6)))
        body = box.cut(figure)
        body = np.vstack([body[:-85], cv2.resize(body[-85:], (box.width, legs), interpolation=0)])
        place = Box(box.x, box.y + box.height - len(body), box.width, len(body)).cut(scene)
        np.copyto(place, body, where=body.any(2, keepdims=True))
        yield scene


def gliding():
    for x in range(340, 60, -4):
        draw_walker(scene := street(*SIZE), 1, 0, (x, 40), 170, frame=5)
        yield scene


def from_the_waist_up():
    return (np.ascontiguousarray(pixels[:120]) for pixels in frames_of(Passage(1, height=0.75)))


@pytest.mark.parametrize("frames", [squats, gliding, from_the_waist_up])
def test_only_a_whole_body_that_walks_gives_silhouettes(frames):
    assert [seen.walk for seen in appearances(frames())] == [None]


def test_things_that_move_are_nobody():
    def frames():
        for x in range(-150, 400, 8):
            cv2.rectangle(scene := street(*SIZE), (x, 110), (x + 150, 160), (180, 30, 30), -1)
            for wheel in (30, 120):
                cv2.circle(scene, (x + wheel, 160), 16, (20, 20, 20), -1)
            yield scene

    assert appearances(frames()) == []


def test_a_video_and_a_photo_find_each_other(client):
    for person in (1, 2, 3):
        (sample,) = client.enrol(f"p{person}", filmed(Passage(person))).samples
    assert sample.frames > 40 and sample.further_sample_ids
    answer = client.query(photo(3))
    assert (answer.decision, answer.matches[0].person_id) == ("match", "p3")
    assert client.verify(photo(3), filmed(Passage(3))).decision == "match"
    client.delete_sample(sample.sample_id)
    client.enrol("by photo", photo(3))
    assert client.query(filmed(Passage(3))).matches[0].person_id == "by photo"
    assert [person.person_id for person in client.people()] == ["by photo", "p1", "p2"]


@pytest.mark.parametrize("passages", [IN_TURN, CROSSING], ids=["in turn", "together"])
def test_several_people_are_listed_and_each_can_be_chosen(client, passages):
    with pytest.raises(Refused, match="2 people") as refusal:
        client.enrol("both", content := filmed(*passages))
    assert (refusal.value.status, list(client.people())) == (422, [])
    enrol_people(client)
    listed = refusal.value.members["people"]
    assert [one["start"] for one in listed] == pytest.approx([p.start for p in passages], abs=0.9)
    chosen = [client.query(content, box=one["box"], time=one["time"]) for one in listed]
    assert [answer.matches[0].person_id for answer in chosen] == ["p1", "p2"]
    with pytest.raises(Refused, match=r"no person .* at 99 seconds"):
        client.query(content, time=99)


def test_two_who_look_alike_side_by_side_are_two(client):
    with pytest.raises(Refused, match="2 people"):
        client.query(video(np.concatenate([walk_video(2, 40)] * 2, 2)))


def test_the_command_enrols_the_person_who_is_chosen(server, client, tmp_path):
    file = write_tree(tmp_path, {"a.mp4": filmed(*IN_TURN)}) / "a.mp4"
    assert "--person-id" in server.run("enroll", file, check=False).stderr
    assert "2 people" in server.run("enroll", file, "--person-id", "bo", check=False).stderr
    done = server.run("enroll", file, "--person-id", "bo", "--time", 7, "--json")
    assert json.loads(done.stdout)["people"][0]["samples"][0]["frames"] > 40
    assert server.run("query", file, "--time", 7).stdout.startswith("match: bo, by ")
    assert client.query(file, time=2).matches[0].score < 0.8


@pytest.mark.parametrize(
    "box", [(134, 80, 60, 56), (100, 80, 128, 120), (500, 80, 128, 256)], ids=str
)
def test_a_face_half_a_body_or_nobody_is_poor_and_is_not_enrolled(client, box):
    client.enrol("one", photo(1))
    scene = picture(wide_scene(1))
    answer = client.query(scene, box=box)
    assert (answer.decision, answer.reason) == ("unknown", "poor_input")
    with pytest.raises(Refused, match="head to foot"):
        client.enrol("one", scene, box=box)


@pytest.mark.parametrize("size", [(64, 128), (128, 256), (60, 160), (96, 128), (300, 600)], ids=str)
def test_a_tight_crop_is_taken_as_it_is(size):
    for person in range(6):
        seen = intake.read(io.BytesIO(picture(cv2.resize(portrait(person), size))), "crop")
        assert (seen.box, seen.poor) == ((0, 0, *size), None)
