"""Train, export, evaluate and serve, on folders of drawn people."""

import io
import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from scipy.io import savemat
from torch.nn import functional as F

from mien.core.observation import Crop
from mien.demo.drawing import portrait_with_labels
from mien.embedding.embedder import Embedder
from mien.evaluation.inputs import CropReader
from mien.models.bundle import SHIPPED, TRAINABLE, Bundle
from mien_training.checkpoints import CHECKPOINT, load_section
from mien_training.data import sources
from mien_training.data.gait_augmentation import through_poor_camera
from mien_training.export.reference import TorchEmbedder
from mien_training.fine_tuning import fine_tuning_fields
from mien_training.networks.gait import SnippetSet
from mien_training.recipe import build_recipe, load_recipe
from mien_training.run import Run
from mien_training.weights import trainable_weights
from tests.support.covariates import aligned, plain_walk
from tests.support.files import npy, photo, picture, walk, write_tree
from tests.support.server import free_port, mien

SMALL = ["validation_people=2", "people_per_batch=4", "samples_per_person=2", "epochs=4"]
SMALL_IMAGE = [*SMALL, "pretrained=false", "size=[64,32]", "early_sizes=[[0.3,[64,16]]]"]


def overriding(*lines):
    return [word for line in lines for word in ("--set", line)]


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    files = {f"p{p}/{n}.png": photo(p, n, n) for p in range(6) for n in range(4)}
    return write_tree(tmp_path_factory.mktemp("pictures"), files)


def ranking(*arguments):
    return json.loads(mien("evaluate", *arguments, "--json").stdout)["rankings"]["leave one out"]


def test_an_image_model_goes_from_schp_masks_to_a_running_service(pictures, tmp_path, start):
    labels = {
        f"p{p}/{n}.png": picture(portrait_with_labels(p, n, n)[1])
        for p in range(6)
        for n in range(4)
    }
    masks, run, bundle = (
        write_tree(tmp_path / "masks", labels),
        tmp_path / "run",
        tmp_path / "bundle",
    )
    command = [
        "train",
        "changed",
        pictures,
        "--masks",
        masks,
        "--out",
        run,
        *overriding(*SMALL_IMAGE, "epochs=30"),  # with fewer, rounding decides the ranks
    ]
    mien(*command)
    assert "another recipe" in mien(*command, "--set", "gca=false", check=False).stderr
    mien("export", run, "--out", bundle, "--float32")
    exported, in_torch = (
        ranking(pictures, "--masks", masks, "--model", model) for model in (bundle, run)
    )
    assert exported["mean_ap"] == pytest.approx(in_torch["mean_ap"], abs=0.5)
    assert Bundle.load(bundle).manifest.trained_on == "the user's own folder."
    assert str(tmp_path).encode() not in b"".join(path.read_bytes() for path in bundle.iterdir())

    server = start()
    server.client.enrol("one", photo(1))
    version = server.run("models", "install", bundle, "--force").stdout.split()[0]
    answer = server.client.query(photo(1), clothes="changed")
    assert (answer.model_version, answer.matches[0].score > 0.98) == (version, True)


def test_a_student_learns_its_teachers_embedding(pictures, tmp_path):
    teacher, student, bundle = (tmp_path / name for name in ("teacher", "student", "bundle"))
    small = overriding(*SMALL_IMAGE, "backbone='dinov2-small'")
    mien("train", "same-teacher", pictures, "--out", teacher, *small)
    taught = overriding(
        *SMALL_IMAGE,
        f"teacher='{teacher}'",
        "blocks=[1,1,1,0]",
        "epochs=120",
        "taught_per_batch=8",
        "outfits=1",
    )
    masked = ["--out", student, "--teacher", SHIPPED / "changed"]
    assert "uses CDM" in mien("train", "same", pictures, *masked, check=False).stderr
    mien("train", "same", pictures, "--out", student, *taught)
    mien("export", student, "--out", bundle, "--float32")
    assert str(tmp_path).encode() not in (bundle / "bundle.json").read_bytes()

    run = Run.load(teacher)
    shots, embed = sources.shots(run, 2).train, Embedder(Bundle.load(bundle), 1)
    learnt = np.stack([embed.embed_crop(CropReader(pictures)(shot.path)) for shot in shots])
    scores = learnt @ TorchEmbedder(run, run.recipe)(shots).T
    assert scores.diagonal().mean() > scores.mean() + 0.3


def test_a_shipped_model_is_fine_tuned_on_several_sets_and_its_card_says_so(pictures, tmp_path):
    crops = write_tree(tmp_path / "crops", {f"{n}.png": photo(n) for n in range(20, 24)})
    run, bundle, shipped = tmp_path / "run", tmp_path / "bundle", Bundle.load(SHIPPED / "same")
    data = [pictures, f"unlabelled={crops}"]
    mien("train", "--from", "same", *data, "--out", run, *overriding("epochs=6"))
    mien("export", run, "--out", bundle, "--float32")
    tuned, crop = Bundle.load(bundle), Crop(portrait_with_labels(30)[0])
    before, after = (Embedder(model, 1).embed_crop(crop) for model in (shipped, tuned))
    assert 0.6 < before @ after < 0.999
    assert tuned.manifest.trained_on == f"the user's own folder; {shipped.manifest.trained_on}"
    assert tuned.manifest.terms == "Research use only."
    assert TRAINABLE in tuned.files


def test_a_whitened_gait_export_ranks_as_its_run_does(tmp_path):
    files = {f"p{p}/{n}.npy": plain_walk(p, n) for p in range(6) for n in range(4)}
    data, run, bundle = write_tree(tmp_path / "walks", files), tmp_path / "run", tmp_path / "bundle"
    mien("train", "gait", data, "--out", run, *overriding(*SMALL, "width=4"))
    mien("export", run, "--out", bundle, "--float32")
    exported, in_torch = (ranking(data, "--model", model)["mean_ap"] for model in (bundle, run))
    assert exported == pytest.approx(in_torch, abs=0.5)
    assert Bundle.load(bundle).manifest.dimensions == 512


def test_a_restorer_learns_to_mend_and_leaves_its_network_alone(tmp_path):
    files = {f"p{p}/{n}.npy": plain_walk(p, n) for p in range(6) for n in range(4)}
    data = write_tree(tmp_path / "walks", files)
    plain, mended, tuned = (tmp_path / name for name in ("plain", "mended", "tuned"))
    small = [*SMALL, "width=4", "set_size=2", "early_set_size=2"]
    mien("train", "gait", data, "--out", plain, *overriding(*small))
    second_stage = overriding(*small, "restorer=train", "epochs=60")
    mien("train", "gait", data, "--from", plain, "--out", mended, *second_stage)
    mien("train", "--from", mended, data, "--out", tuned, *overriding("epochs=2"))
    first, second, third = (
        load_section(run / CHECKPOINT, "model.network") for run in (plain, mended, tuned)
    )
    assert all(torch.equal(first[name], second[name]) for name in first)
    kept = {name for name in second if torch.equal(second[name], third[name])}
    assert kept == second.keys() - first.keys()

    mien("export", mended, "--out", tmp_path / "bundle", "--float32")
    assert "network.restorer.up.weight" in trainable_weights(tmp_path / "bundle")
    (network := SnippetSet(4, restorer=True).eval()).load_state_dict(second)
    clean = aligned(20, 0)[:27]
    wanted, rough = (
        torch.tensor(frames).view(9, 3, 64, 44) / 255
        for frames in (clean, through_poor_camera(1, clean))
    )
    assert F.mse_loss(network.restorer(rough), wanted) < 0.8 * F.mse_loss(rough, wanted)


def test_gaitset_trains_on_two_processes_and_exports(tmp_path):
    data = write_tree(
        tmp_path / "walks",
        {f"p{p}/{n}.npy": walk(p, shot=n, frames=12) for p in range(6) for n in range(2)},
    )
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
    ]
    training = [
        "-m",
        "mien",
        "train",
        "gaitset",
        data,
        "--out",
        tmp_path / "run",
        *overriding(*SMALL, "set_size=2"),
    ]
    done = subprocess.run([*torchrun, *training], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert load_section(tmp_path / "run" / CHECKPOINT, "run")["done"] == 2  # alone it would be 4
    mien("export", tmp_path / "run", "--out", tmp_path / "bundle", "--float32")
    assert Bundle.load(tmp_path / "bundle").manifest.dimensions == 62 * 256


def test_the_parser_learns_from_a_ccp_layout(pictures, tmp_path):
    ccp = write_tree(tmp_path / "ccp", {f"photos/{n:04}.jpg": photo(n) for n in range(7, 11)})
    (ccp / "annotations/pixel-level").mkdir(parents=True)
    names = ["null", "hat", "hair", *["shirt"] * 6, "pants", *["skin"] * 8, "shoes"]
    savemat(ccp / "label_list.mat", {"label_list": np.array([names], object)})
    for n in range(7, 11):
        savemat(
            ccp / f"annotations/pixel-level/{n:04}.mat", {"groundtruth": portrait_with_labels(n)[1]}
        )
    pascal = write_tree(tmp_path / "pascal", {"JPEGImages/a.jpg": photo(3)})
    body = (portrait_with_labels(3)[1] > 0) * np.uint8(2)
    body[:50] *= 2
    write_tree(pascal, {"gt_masks/a.npy": npy(body)})
    labelled = ["--ccp", ccp, "--pascal", pascal, "--backgrounds", pascal / "JPEGImages"]
    lines = ["teacher_steps=10", "taught_crops=6", "epochs=30", "batch=8", "pretrained=false"]
    mien("train", "parser", pictures, *labelled, "--out", tmp_path / "run", *overriding(*lines))
    mien("export", tmp_path / "run", "--out", tmp_path / "bundle", "--float32")
    assert Bundle.load(tmp_path / "bundle").manifest.figures["clothes IoU, held-back CCP"] > 0.4


def test_the_detector_trains_on_boxed_photos_and_exports(pictures, tmp_path):
    """Pascal's photos have all their boxes, so no teacher is needed."""
    edges = "<xmin>20</xmin><ymin>10</ymin><xmax>108</xmax><ymax>246</ymax>"
    boxed = f"<annotation><object><name>person</name><bndbox>{edges}</bndbox></object></annotation>"
    files = {f"JPEGImages/{n}.jpg": photo(n) for n in range(4)}
    files |= {f"Annotations/{n}.xml": boxed.encode() for n in range(4)}
    run, bundle = tmp_path / "run", tmp_path / "bundle"
    command = ["train", "detector", pictures, "--out", run]
    assert "--pascal" in mien(*command, check=False).stderr
    lines = overriding("epochs=2", "batch=2", "crops=4", "pretrained=false")
    mien(*command, "--pascal", write_tree(tmp_path / "pascal", files), *lines)
    assert load_section(run / CHECKPOINT, "run")["done"] == 4
    mien("export", run, "--out", bundle)
    exported = Bundle.load(bundle)
    assert (exported.manifest.role, TRAINABLE in exported.files) == ("detector", True)


@pytest.mark.parametrize("name", ["same", "changed", "gait"])
def test_fine_tuning_takes_batches_that_suit_a_cpu(name, tmp_path):
    shipped = Bundle.load(SHIPPED / name)
    shipped.manifest.recipe = load_recipe(name).model_dump(mode="json")  # whatever trained it
    recipe = build_recipe(fine_tuning_fields(write_tree(tmp_path, shipped.to_files())))
    samples = recipe.people_per_batch * recipe.samples_per_person
    assert samples + getattr(recipe, "taught_per_batch", 0) <= 64
    assert getattr(recipe, "outfits", 0) <= 1


def walk_in(condition, person, shot):
    """Each condition has a mark of its own, and makes a person look like the next one did."""
    step = ["nm", "bg", "cl"].index(condition)
    frames = np.load(io.BytesIO(plain_walk((person + step) % 3, shot))).copy()
    rows = [np.s_[:0], np.s_[10:30], np.s_[34:54]][step]
    frames[:, rows, 8:22] = 255
    return frames


def test_an_incremental_experiment_shows_who_forgets(tmp_path):
    sequences = ["nm-01", "nm-02", "nm-05", "bg-01", "bg-02", "cl-01", "cl-02"]
    files = {
        f"{subject:03}/{sequence}/090/090.pkl": pickle.dumps(walk_in(sequence[:2], person, shot))
        for person, subject in enumerate((1, 2, 75))
        for shot, sequence in enumerate(sequences)
    }
    command = [
        "experiment",
        "conditions",
        write_tree(tmp_path / "data", files),
        "--out",
        tmp_path / "out",
    ]
    table = mien(
        *command, *overriding("width=4", "set_size=2", "epochs=200", "people_per_batch=2")
    ).stdout
    results = json.loads((tmp_path / "out/conditions.json").read_text())["results"]
    assert [len(steps) for steps in results.values()] == [3, 1, 1, 1, 1]
    remembered, forgotten = results["iLGaCo, memory 5,000"][-1], results["LwF"][-1]
    assert min(remembered.values()) > 60  # chance is 33
    assert remembered["normal"] + remembered["bag"] > forgotten["normal"] + forgotten["bag"]
    assert min(results["joint training"][-1].values()) > 60
    assert "below joint" in table and (tmp_path / "out/conditions.svg").exists()
