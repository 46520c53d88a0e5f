import json
import subprocess
import sys

import numpy as np
from PIL import Image

from mien.demo.drawing import portrait_with_labels, walk_silhouettes
from tests.support.files import frame_files, photo, walk, write_tree
from tests.support.server import eventually, free_port, mien


def test_enroll_and_query(server, tmp_path):
    files = {f"[red]{p}/{shot}.png": photo(p, shot=shot) for p in (1, 2) for shot in range(3)}
    files |= frame_files(walk_silhouettes(1, 12), "[red]1/walk/") | {
        "[red]2/Thumbs.db": b"x",
        "[red]2/bad.jpg": b"x",
    }
    first = server.run("enroll", write_tree(tmp_path, files), check=False)
    assert (
        first.returncode,
        "7 new samples of 2 people" in first.stdout,
        "bad.jpg" in first.stderr,
    ) == (1, True, True)
    (tmp_path / "[red]2/bad.jpg").unlink()
    again = json.loads(server.run("enroll", tmp_path, "--json").stdout)
    assert [sample["new"] for person in again["people"] for sample in person["samples"]] == [
        False
    ] * 7
    assert server.run("query", tmp_path / "[red]2/0.png").stdout.count("[red]2") == 2
    answer = json.loads(server.run("query", tmp_path / "[red]1/walk", "--json").stdout)
    assert (answer["modality"], answer["matches"][0]["person_id"]) == ("gait", "[red]1")
    assert server.run(
        "verify", tmp_path / "[red]1/0.png", tmp_path / "[red]1/1.png"
    ).stdout.startswith("match")


def test_people_and_keys(server, client):
    client.enrol("a", photo(1))
    client.enrol("b", photo(2))
    server.run("people", "rename", "a", "c")
    server.run("people", "merge", "b", "c")
    assert server.run("people", "list").stdout.split()[2:] == ["c", "2"]
    key = server.run("keys", "create", "cli", "--role", "enrol").stdout.strip()
    assert "role 'admin'" in server.run("people", "delete", "c", "--key", key, check=False).stderr
    server.run("keys", "revoke", "cli")
    assert [k.revoked_at is not None for k in client.list_keys() if k.name == "cli"] == [True]


def test_failures_are_messages(tmp_path):
    for done, cause in (
        (mien("people", "list", "--data", tmp_path, check=False), "There is no key"),
        (mien("people", "list", check=False, api_key="k", port=free_port()), "Start `mien serve`"),
        (mien("serve", check=False, stranger_rate="1%"), "MIEN_STRANGER_RATE"),
        (
            mien("backup", tmp_path / "b", "--data", tmp_path / "typo", check=False),
            "holds no Mien data",
        ),
    ):
        assert (done.returncode, cause in done.stderr, "Traceback" in done.stderr) == (
            1,
            True,
            False,
        )


def test_the_demo_finds_a_drawn_person_in_other_clothes(start):
    demo = start(command="demo")
    eventually(lambda: "Ctrl-C" in demo.log.read_text())
    assert "match: drawn-2" in demo.log.read_text()
    sightings = [row.split() for row in demo.log.read_text().split("reason")[-1].splitlines()[1:5]]
    assert [row[3] for row in sightings] == ["drawn-1", "drawn-2", "below_threshold", "drawn-2"]
    assert len(list(demo.client.people())) == 5


def test_backup_while_serving_and_restore(server, client, start, tmp_path):
    client.enrol("kept", photo(1), walk(1), camera="door")
    mien("backup", tmp_path / "backup", "--data", server.data)
    mien("restore", tmp_path / "backup", "--data", tmp_path / "restored")
    restored = start(tmp_path / "restored").client
    assert restored.person("kept") == client.person("kept")
    assert restored.query(walk(1, shot=1)).matches == client.query(walk(1, shot=1)).matches


def test_explain_saves_the_mask_and_a_heat_map(tmp_path):
    mien("explain", write_tree(tmp_path, {"a.png": photo(1)}) / "a.png", "--out", tmp_path)
    kept = np.asarray(Image.open(tmp_path / "a.mask.png").resize((128, 256))) > 127
    labels = portrait_with_labels(1)[1]
    head, clothes_and_background = np.isin(labels, (2, 13)), np.isin(labels, (0, 5, 9, 18))
    assert kept[head].mean() > 0.7 and kept[clothes_and_background].mean() < 0.02
    assert np.asarray(Image.open(tmp_path / "a.heat.png")).std() > 20


def test_evaluate_on_folders_of_pictures_and_of_walks(tmp_path):
    for name, make in (("pictures", photo), ("walks", walk)):
        folder = write_tree(
            tmp_path / name, {f"{p}/{n}": make(p, shot=n) for p in range(4) for n in range(3)}
        )
        results = json.loads(
            mien("evaluate", folder, "--json", "--out", tmp_path / f"{name} plots").stdout
        )
        assert results["rankings"]["leave one out"]["cmc"][0] > 80
        assert results["open_sets"]["leave one out"]["people"] == 2
        assert {path.name for path in (tmp_path / f"{name} plots").iterdir()} == {
            "cmc.png",
            "open-set.png",
        }


def test_the_service_never_imports_torch_nor_training_faiss():
    for modules, unwanted in (
        ("mien.api.app, mien.cli.main, mien.evaluation.plots, mien.vision.footage", "torch"),
        ("mien_training.incremental.job, mien_training.evaluate, mien.evaluation.measure", "faiss"),
    ):
        check = f"import sys, {modules}; sys.exit({unwanted!r} in sys.modules)"
        assert subprocess.run([sys.executable, "-c", check]).returncode == 0
