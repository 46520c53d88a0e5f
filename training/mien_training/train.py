"""`mien train`: builds a recipe's data, network and loss, and hands them to the loop."""

from collections import deque

import numpy as np
import torch
from torch import nn

from mien.embedding.fusion import resize
from mien.embedding.intake import Intake
from mien.embedding.parsing import PARSER_SIZE, Part
from mien.errors import BadInput
from mien.evaluation.inputs import CropReader, in_parallel, read_walks
from mien.media.images import Pixels
from mien.media.limits import Limits
from mien_training import losses
from mien_training.checkpoints import load_section
from mien_training.data import sources
from mien_training.data.gait_batches import GaitBatches
from mien_training.data.image_batches import ImageBatches
from mien_training.data.people import some
from mien_training.distillation import TaughtObjective
from mien_training.engine import Draw, fit, processes
from mien_training.finder.centres import CentreObjective, targets
from mien_training.finder.scenes import Scenes
from mien_training.networks.finder import FinderNetwork
from mien_training.networks.gait import gait_network
from mien_training.networks.reid import image_network
from mien_training.parser.ccp import Photo, read_ccp
from mien_training.parser.student import train_parser
from mien_training.recipe import FinderRecipe, GaitRecipe, IdentityRecipe, ImageRecipe
from mien_training.run import Run


def train(run: Run) -> None:
    run.begin()
    torch.manual_seed(run.recipe.seed)
    if isinstance(run.recipe, ImageRecipe):
        _train_image(run, run.recipe)
    elif isinstance(run.recipe, GaitRecipe):
        _train_gait(run, run.recipe)
    elif isinstance(run.recipe, FinderRecipe):
        _train_finder(run, run.recipe)
    else:
        train_parser(run.recipe, *_photos_and_crops(run, run.recipe.taught_crops), run.folder)


def _train_image(run: Run, recipe: ImageRecipe) -> None:
    shots = sources.shots(run, recipe.validation_people).train
    batches = ImageBatches(shots, sources.parsed_crops(run, recipe), recipe)
    # Parse each crop now, once. A GPU's loader processes would each do so again.
    deque(in_parallel(batches.load, shots, "Pictures"), maxlen=0)
    network = image_network(recipe, recipe.pretrained and not recipe.start_from)
    classifier = losses.PartClassifier(
        network.parts, network.channels, len(batches.sampler), recipe.loss.cosine_scale
    )
    objective = losses.TwoStageObjective(
        network, classifier, losses.batch_hard_triplet, recipe.loss
    )
    taught = TaughtObjective(objective, recipe.teacher, recipe) if recipe.teacher else None
    _fit(run, recipe, taught or objective, batches, len(shots))


def _train_gait(run: Run, recipe: GaitRecipe) -> None:
    read = list(
        read_walks(sources.recordings(run, recipe.validation_people).train, Intake(Limits()))
    )
    network = gait_network(recipe)
    batches = GaitBatches(
        [r for r, _ in read], [w.silhouettes for _, w in read], network.span, recipe
    )
    classifier = losses.PartClassifier(
        network.parts, network.channels, len(batches.sampler), recipe.loss.cosine_scale
    )
    objective = losses.TwoStageObjective(network, classifier, losses.batch_all_triplet, recipe.loss)
    _fit(run, recipe, objective, batches, len(read))


def _fit(run: Run, recipe: IdentityRecipe, objective: nn.Module, draw: Draw, samples: int) -> None:
    if recipe.start_from:
        # What is new here, such as GCA or other people's classifier, starts fresh.
        earlier = load_section(Run.load(recipe.start_from).checkpoint, "model")
        shapes = {name: weight.shape for name, weight in objective.state_dict().items()}
        fitting = {name: w for name, w in earlier.items() if shapes.get(name) == w.shape}
        objective.load_state_dict(fitting, strict=False)
    batch = recipe.people_per_batch * recipe.samples_per_person * processes()
    steps = max(1, round(recipe.epochs * samples / batch))
    fit(objective, draw, steps, recipe.optimiser, recipe.seed, run.checkpoint)


def _photos_and_crops(run: Run, count: int) -> tuple[list[Photo], list[Pixels]]:
    if run.ccp is None:
        raise BadInput(f"The {run.recipe.kind} learns from CCP. Give its folder with --ccp.")
    read = CropReader(run.data)
    crops = [read(shot.path).pixels for shot in some(sources.training_shots(run), count)]
    return read_ccp(run.ccp)[0], crops


def _train_finder(run: Run, recipe: FinderRecipe) -> None:
    photos, crops = _photos_and_crops(run, recipe.crops)
    parser, people = sources.parser_of(run), []
    for pixels in (resize(crop, *PARSER_SIZE) for crop in crops):
        body = parser(pixels).chances[Part.BACKGROUND] < 0.5
        if body.any(1).mean() > 0.7:
            people.append(Photo(pixels, body.astype(np.uint8)))
    scenes, network = Scenes(photos, people or photos), FinderNetwork()
    network.down.load_state_dict(
        load_section(Run.load(recipe.start_from).checkpoint, "model.network.down")
    )

    def draw(random: np.random.Generator, progress: float) -> list[np.ndarray]:
        drawn = [scenes(random) for _ in range(recipe.batch)]
        return [
            np.stack([pixels for pixels, _ in drawn]),
            np.stack([targets(boxes) for _, boxes in drawn]),
        ]

    steps = max(1, round(recipe.epochs * (len(photos) + len(people)) / recipe.batch))
    fit(CentreObjective(network), draw, steps, recipe.optimiser, recipe.seed, run.checkpoint)
