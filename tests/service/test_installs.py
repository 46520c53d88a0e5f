import re
import runpy
import tomllib
from pathlib import Path

import onnx
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from mien.core.observation import Crop
from mien.core.spaces import SPACES
from mien.demo.drawing import portrait, walk_silhouettes
from mien.embedding.embedder import Embedder
from mien.models.bundle import SHIPPED, Bundle
from mien.models.reference import checked_session
from mien.settings import Settings
from mien.vision.silhouettes import gather, silhouette

ROOT = Path(__file__).parents[2]


def applying(lines, platform, machine):
    where = {"sys_platform": platform, "platform_machine": machine}
    parsed = [Requirement(line) for line in lines if not line.startswith(("#", "mien"))]
    return [one for one in parsed if not one.marker or one.marker.evaluate(where)]


@pytest.mark.parametrize("platform", ["linux x86_64", "darwin arm64"])
def test_the_lock_pins_every_requirement_within_its_range(platform):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [line for extra in project["optional-dependencies"].values() for line in extra]
    lock = applying((ROOT / "constraints.txt").read_text().splitlines(), *platform.split())
    pins = {pin.name: str(pin.specifier).removeprefix("==") for pin in lock}
    for wanted in applying(project["dependencies"] + extras, *platform.split()):
        pin = pins.get(canonicalize_name(wanted.name))
        assert pin and pin in wanted.specifier, f"{wanted}: run scripts/lock"


def test_the_manual_names_every_setting_and_no_other():
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    settings = {f"MIEN_{name.upper()}" for name in Settings.model_fields}
    assert set(re.findall(r"MIEN_[A-Z_]+", manual)) == settings


@pytest.mark.parametrize("role", [*SPACES, "parser", "detector"])
def test_the_gpu_image_has_float32_graphs_that_compute_the_same(role):
    shipped = Bundle.load(SHIPPED / role)
    converted = runpy.run_path(ROOT / "docker/float32.py")["float32_bundle"](shipped)
    bundle = Bundle.from_files(converted.to_files())
    for graph in (content for name, content in bundle.files.items() if name.endswith(".onnx")):
        assert not [n for n in onnx.load_from_string(graph).graph.node if "uantize" in n.op_type]
    if role not in SPACES:
        checked_session(bundle, 1)  # raises unless it gives the shipped graph's reference output
        return
    first, second = (
        embedder.embed_walk(gather(map(silhouette, walk_silhouettes(1, 30, False, 0))))
        if role == "gait"
        else embedder.embed_crop(Crop(portrait(1)))
        for embedder in (Embedder.checked(shipped, 1), Embedder.checked(bundle, 1))
    )
    assert first @ second > 0.97
