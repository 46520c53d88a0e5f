"""What picture networks are shown, and the weights that the shipped bundles carry."""

import io
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load

from mien.core.observation import Crop
from mien.core.parsing import LIP_BACKGROUND, LIP_CLASS_OF_PART, Part
from mien.core.vectors import unit
from mien.demo.drawing import portrait_with_labels
from mien.embedding.embedder import Embedder
from mien.embedding.windows import windows
from mien.media.resizing import resize, resize_labels
from mien.models.bundle import MODEL, SHIPPED, TRAINABLE, Bundle
from mien.models.session import Session
from mien_training.data import sources
from mien_training.data.backgrounds import Backgrounds
from mien_training.data.crops import ParsedCrop
from mien_training.data.image_batches import ImageBatches
from mien_training.data.outlines import NECK, other_outline
from mien_training.export.graphs import DetectorGraph, GaitGraph, ImageGraph, ParserGraph
from mien_training.networks.detector import DetectorNetwork
from mien_training.networks.gait import gait_network
from mien_training.networks.parser import ParserNetwork
from mien_training.networks.reid import image_network
from mien_training.recipe import build_recipe, load_recipe
from mien_training.run import Run, Source
from tests.support.covariates import plain_walk
from tests.support.files import write_tree

CHANGED = Embedder(Bundle.load(SHIPPED / "changed"), 1)


def parsed(person):
    pixels, labels = portrait_with_labels(person)
    small = resize_labels(labels, 128, 64)
    chances = np.stack([small == lip for lip in LIP_CLASS_OF_PART]) * np.uint8(255)
    chances[Part.CARRIED] = 0
    return ParsedCrop(resize(pixels, 128, 64), None, chances)


def test_each_crop_comes_with_the_target_of_its_own_outfit():
    unspoilt = [
        f"{name}=0"
        for name in (
            "erase",
            "grey",
            "half_hidden",
            "other_camera",
            "other_background",
            "other_box",
        )
    ]
    recipe = load_recipe("same", [*unspoilt, "people_per_batch=2"])
    batches = ImageBatches(
        [parsed(p) for p in range(6)], [*"aabb", "", "c"], Backgrounds(None), recipe
    )

    def torso(pixels):
        return resize(pixels, 128, 64)[38:52, 27:37].mean((0, 1))

    batches.targets = np.array(
        [[torso(batches.unspoilt(o, n)) for n in range(6)] for o in range(4)]
    )
    pixels, people, targets = batches(np.random.default_rng(0), 0)
    assert sorted(people) == [0] * 4 + [1] * 4  # neither the nameless nor someone seen once
    seen = np.array([torso(crop) for crop in pixels])
    assert (
        np.abs(seen - targets[: len(seen)]).mean()
        < 0.4 * np.abs(seen - targets[-len(seen) :]).mean()
    )


@given(st.integers(0, 999))
def test_another_outline_keeps_the_head_and_uncovers_nothing(seed):
    labels = parsed(seed % 5).lip_labels(load_recipe("changed"))
    changed, neck = other_outline(np.random.default_rng(seed), labels), int(NECK * len(labels))
    assert np.array_equal(changed[:neck], labels[:neck])
    assert not (np.isin(labels, (LIP_BACKGROUND, 5)) & ~np.isin(changed, (LIP_BACKGROUND, 5))).any()


@given(st.integers(0, 999))
def test_the_shipped_changed_model_sees_nothing_but_hair_and_skin(seed):
    pixels, labels = portrait_with_labels(seed % 5)
    noise = np.random.default_rng(seed).integers(256, size=pixels.shape, dtype=np.uint8)
    other = np.where(np.isin(labels, (2, 13, 14, 15, 16, 17))[..., None], pixels, noise)
    seen = [CHANGED.network_input(Crop(picture, labels)) for picture in (pixels, other)]
    assert np.array_equal(*seen)


def test_two_sets_that_share_ids_hold_different_people(tmp_path):
    names = dict.fromkeys((f"{person}/{n}.png" for person in range(8) for n in range(2)), b"")
    first, second = (write_tree(tmp_path / name, names) for name in "ab")
    more = [Source(layout="folder", folder=second)]
    run = Run(
        folder=Path(), recipe=load_recipe("same"), dataset="folder", data=first, more_data=more
    )
    split = sources.shots(run, 40)
    trained, held_back = (
        {shot.person for shot in part} for part in (split.train, split.validation)
    )
    assert (len(trained), len(held_back), trained & held_back) == (12, 4, set())


@pytest.mark.parametrize("name", sorted(path.name for path in SHIPPED.iterdir()))
def test_each_shipped_bundles_trainable_weights_are_those_that_it_serves(name):
    bundle = Bundle.load(SHIPPED / name)
    weights = load(bundle.files[TRAINABLE])
    recipe = build_recipe(bundle.manifest.recipe | {"start_from": "."})
    pixels = portrait_with_labels(1)[0]
    feed = {"pixels": resize(pixels, *bundle.manifest.input_size)[None]}
    if name == "gait":
        graph = GaitGraph.restored(gait_network(recipe), weights)
        frames = np.load(io.BytesIO(plain_walk(1, 0)))
        feed = {"frames": frames, "windows": windows(len(frames))}
    elif name == "parser":
        graph = ParserGraph(ParserNetwork())
    elif name == "detector":
        graph = DetectorGraph(DetectorNetwork())
    else:
        matrix = weights.get("project.weight")
        project = None if matrix is None else torch.nn.Linear(*matrix.T.shape)
        graph = ImageGraph(image_network(recipe), recipe.mirror_average, project)
        feed = {"pixels": Embedder(bundle, 1).network_input(Crop(pixels))[None]}
    graph.load_state_dict(weights)
    with torch.no_grad():
        trainable = graph.eval()(*map(torch.tensor, feed.values()))[0].numpy()
    served = Session(bundle.files[MODEL], 1).run(**feed)
    assert unit(trainable.ravel()) @ unit(served.ravel()) > 0.95
