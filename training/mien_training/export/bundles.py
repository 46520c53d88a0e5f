"""`mien export`: one function per kind of run, each ending in a checked bundle."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import nn

from mien.core.limits import Limits
from mien.core.parsing import PARSER_SIZE
from mien.core.pixels import Pixels
from mien.embedding.embedder import Embedder
from mien.embedding.windows import windows
from mien.evaluation.image_sets import Protocol
from mien.evaluation.inputs import read_walks
from mien.media.resizing import resize
from mien.models.bundle import MODEL, PARSER, TRAINABLE, Bundle, Manifest, sha256
from mien.models.session import Session
from mien.vision.intake import Intake
from mien.vision.parser import Parser
from mien.vision.silhouettes import HEIGHT, WIDTH
from mien_training.data import sources
from mien_training.data.crops import Crops
from mien_training.data.people import subset
from mien_training.detector.photos import pascal_files, read_photo
from mien_training.export.calibration import gait_calibration, picture_calibration
from mien_training.export.convert import Feed, convert
from mien_training.export.graphs import DetectorGraph, GaitGraph, ParserGraph
from mien_training.export.reference import TorchEmbedder, gait_graph, restore_network
from mien_training.networks.detector import DetectorNetwork
from mien_training.networks.parser import ParserNetwork
from mien_training.parser.quality import parser_figures
from mien_training.provenance import provenance
from mien_training.recipe import DetectorRecipe, GaitRecipe, ImageRecipe, ParserRecipe, Recipe
from mien_training.run import Run
from mien_training.weights import trainable_file

BATCH_SIZES = (3, 1, 2, 8, *[8] * 20)
WALK_LENGTHS = (80, 9, 28, 131, *[60] * 12)
DETECTOR_SIZES = ((160, 128), (384, 640), (256, 192))
CALIBRATION_WALKS, CALIBRATION_CROPS = 600, 3000


def export(run: Run, int8: bool = True) -> Bundle:
    run = run.model_copy(
        update={"recipe": run.recipe.model_copy(update=provenance(run).for_card())}
    )
    if isinstance(run.recipe, ImageRecipe):
        return _export_image(run, run.recipe, int8)
    if isinstance(run.recipe, GaitRecipe):
        return _export_gait(run, run.recipe, int8)
    if isinstance(run.recipe, DetectorRecipe):
        return _export_detector(run, run.recipe)
    return _export_parser(run, run.recipe, int8)


def _pixel_feeds(inputs: Sequence[Pixels]) -> list[Feed]:
    random = np.random.default_rng(0)
    return [
        {"pixels": np.stack([inputs[n] for n in random.integers(len(inputs), size=size)])}
        for size in BATCH_SIZES
    ]


def _bundle(recipe: Recipe, graph: nn.Module, files: dict[str, bytes], **described: Any) -> Bundle:
    files = files | {TRAINABLE: trainable_file(graph)}
    manifest = Manifest(
        sha256={name: sha256(content) for name, content in files.items()},  # type: ignore[misc]
        reference=[],
        trained_on=recipe.trained_on,
        terms=recipe.terms,
        recipe=recipe.model_dump(
            mode="json", exclude={"trained_on", "terms", "start_from", "teacher"}
        ),
        **described,
    )
    bundle = Bundle(manifest, files)
    manifest.reference = [round(float(x), 5) for x in _embedder(bundle).reference_output()]
    return bundle


def _embedder(bundle: Bundle) -> Embedder:
    return Embedder(bundle, torch.get_num_threads())


def _export_image(run: Run, recipe: ImageRecipe, int8: bool) -> Bundle:
    split, reference = sources.shots(run, recipe.validation_people), TorchEmbedder(run, recipe)
    feeds = _pixel_feeds([reference.network_input(shot) for shot in subset(split.train, 200)])
    files: dict[str, bytes] = {MODEL: convert(reference.graph, feeds, int8)}
    if recipe.cdm:
        files[PARSER] = Bundle.load(run.parser_bundle).files[MODEL]
    bundle = _bundle(
        recipe,
        reference.graph,
        files,
        role="changed" if recipe.cdm else "same",
        input_size=recipe.size,
        dimensions=reference(split.validation[:1]).shape[1],
        kept_classes=recipe.kept_classes if recipe.cdm else None,
        blank=recipe.blank,
        background=recipe.background,
        clothes_chance=recipe.clothes_chance,
    )
    embedder, rankings, sets = _embedder(bundle), [], []
    for held_back in split.validation_sets:
        shots = subset(held_back, CALIBRATION_CROPS // len(split.validation_sets))
        crops = list(map(reference.crops.read, shots))
        vectors = np.stack(list(map(embedder.embed_crop, crops)))
        rankings.append(Protocol(shots, shots).score(vectors, vectors))
        sets.append((crops, vectors, np.array([shot.person for shot in shots])))
    bundle.manifest.figures = {
        "validation rank-1": fmean(ranking.rank1 for ranking in rankings),
        "validation mAP": fmean(ranking.mean_ap for ranking in rankings),
    }
    bundle.manifest.calibration = picture_calibration(embedder, sets)
    return bundle


def gait_bundle(
    graph: GaitGraph, recipe: GaitRecipe, walks: Sequence[Pixels], int8: bool
) -> Bundle:
    """Still without a calibration."""
    feeds: list[Feed] = [
        {
            "frames": np.resize(walks[number % len(walks)], (length, HEIGHT, WIDTH)),
            "windows": windows(length),
        }
        for number, length in enumerate(WALK_LENGTHS)
    ]
    files: dict[str, bytes] = {MODEL: convert(graph, feeds, int8)}
    return _bundle(
        recipe, graph, files, role="gait", input_size=(HEIGHT, WIDTH), dimensions=graph.dimensions
    )


def _export_gait(run: Run, recipe: GaitRecipe, int8: bool) -> Bundle:
    split, intake = sources.recordings(run, recipe.validation_people), Intake(Limits())
    strangers, known = (
        list(read_walks(subset(r, CALIBRATION_WALKS), intake))
        for r in (split.validation, split.train)
    )
    walks = [walk.silhouettes for _, walk in known]
    bundle, unmended = gait_bundle(gait_graph(run, recipe), recipe, walks, int8), None
    if recipe.restorer != "none":
        unmended = _embedder(
            gait_bundle(gait_graph(run, recipe, mended=False), recipe, walks, int8)
        )
    bundle.manifest.calibration = gait_calibration(_embedder(bundle), strangers, known, unmended)
    return bundle


def _export_parser(run: Run, recipe: ParserRecipe, int8: bool) -> Bundle:
    reader, graph = Crops(run), ParserGraph(ParserNetwork())
    restore_network(graph.network, run)
    shots = [shot for found in sources.shots_by_set(run) for shot in subset(found, 30)]
    crops = [resize(reader.read(shot).pixels, *PARSER_SIZE) for shot in shots]
    model = convert(graph, _pixel_feeds(crops), int8)
    figures = (
        parser_figures(Parser(Session(model, torch.get_num_threads())), run.ccp) if run.ccp else {}
    )
    return _bundle(
        recipe,
        graph,
        {MODEL: model},
        role="parser",
        input_size=PARSER_SIZE,
        dimensions=0,
        figures=figures,
    )


def _export_detector(run: Run, recipe: DetectorRecipe) -> Bundle:
    """Always float32: ONNX Runtime's depthwise convolutions take twice as long in int8."""
    assert run.pascal, "training needed it"
    restore_network(network := DetectorNetwork(), run)
    photos = [read_photo(*pair) for pair in subset(pascal_files(run.pascal), len(DETECTOR_SIZES))]
    feeds: list[Feed] = [
        {"pixels": resize(photo.pixels, *size)[None]}
        for photo, size in zip(photos, DETECTOR_SIZES, strict=False)
    ]
    files: dict[str, bytes] = {
        MODEL: convert(graph := DetectorGraph(network), feeds, int8=False, free_axes=(1, 2))
    }
    return _bundle(
        recipe, graph, files, role="detector", input_size=DETECTOR_SIZES[0], dimensions=0
    )
