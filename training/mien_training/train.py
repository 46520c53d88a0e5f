"""`mien train`: builds a recipe's data, network and loss, and hands them to the loop."""

from itertools import chain, islice, zip_longest

import numpy as np
import torch
from torch import nn

from mien.core.errors import BadInput
from mien.core.limits import Limits
from mien.core.pixels import Pixels
from mien.evaluation.inputs import in_parallel, read_walks
from mien.vision.intake import Intake
from mien_training import losses, restoration
from mien_training.data import sources
from mien_training.data.backgrounds import Backgrounds
from mien_training.data.crops import Crops
from mien_training.data.gait_batches import GaitBatches
from mien_training.data.image_batches import ImageBatches
from mien_training.data.people import subset
from mien_training.detector.data import WEIGHTS, completed_photos, cutouts, pascal_photos
from mien_training.detector.objective import DetectorObjective
from mien_training.detector.scenes import Scenes
from mien_training.distillation import TaughtObjective, class_centres, teacher_vectors
from mien_training.engine import Draw, fit, processes
from mien_training.networks.detector import DetectorNetwork
from mien_training.networks.gait import SnippetSet, gait_network
from mien_training.networks.parser import ParserNetwork
from mien_training.networks.reid import image_network
from mien_training.parser.ccp import read_ccp
from mien_training.parser.pascal import read_pascal
from mien_training.parser.student import ParserBatches, ParserObjective, taught_photos
from mien_training.provenance import inherited
from mien_training.recipe import DetectorRecipe, GaitRecipe, ImageRecipe, ParserRecipe
from mien_training.run import Run
from mien_training.teachers import load_teacher
from mien_training.weights import start_from


def train(run: Run) -> None:
    run.inherited = inherited(run)
    if isinstance(run.recipe, ImageRecipe):
        _train_image(run, run.recipe)
    elif isinstance(run.recipe, GaitRecipe):
        _train_gait(run, run.recipe)
    elif isinstance(run.recipe, DetectorRecipe):
        _train_detector(run, run.recipe)
    else:
        _train_parser(run, run.recipe)


def _train_image(run: Run, recipe: ImageRecipe) -> None:
    teacher = load_teacher(recipe.teacher, recipe) if recipe.teacher else None
    if teacher:
        recipe.embedding = teacher([np.zeros((*recipe.size, 3), np.uint8)]).shape[1]
    shots, reader = sources.shots(run, recipe.validation_people).train, Crops(run)
    run.begin()
    crops = list(in_parallel(lambda shot: reader.parsed(shot, recipe), shots, "Pictures"))
    people = [shot.person for shot in shots]
    batches = ImageBatches(crops, people, Backgrounds(run.backgrounds), recipe)
    torch.manual_seed(recipe.seed)
    network = image_network(recipe, recipe.pretrained and not recipe.start_from)
    classifier = losses.PartClassifier(
        network.parts, network.channels, len(batches.sampler), recipe.loss.cosine_scale
    )
    own = losses.TwoStageObjective(network, classifier, losses.batch_hard_triplet, recipe.loss)
    batch = recipe.people_per_batch * recipe.samples_per_person
    if not teacher:
        _fit(run, own, batches, len(batches.labelled) / batch)
        return
    batches.targets = teacher_vectors(teacher, batches, run.folder)
    classifier.weight.data = class_centres(batches, batches.targets)
    _fit(run, TaughtObjective(own), batches, len(shots) / (batch + recipe.taught_per_batch))


def _train_gait(run: Run, recipe: GaitRecipe) -> None:
    if recipe.restorer != "none" and not recipe.start_from:
        raise BadInput("A restorer is trained for a gait model. Give that model with --from.")
    recordings = sources.recordings(run, recipe.validation_people).train
    run.begin()
    read = list(read_walks(recordings, Intake(Limits())))
    torch.manual_seed(recipe.seed)
    network, walks = gait_network(recipe), [walk.silhouettes for _, walk in read]
    if recipe.restorer == "train":
        assert isinstance(network, SnippetSet)
        twins = restoration.TwinBatches(walks, recipe)
        _fit(run, restoration.RestorerObjective(network), twins, len(walks) / restoration.BATCH)
        return
    batches = GaitBatches([r for r, _ in read], walks, network.span, recipe)
    classifier = losses.PartClassifier(
        network.parts, network.channels, len(batches.sampler), recipe.loss.cosine_scale
    )
    objective = losses.TwoStageObjective(network, classifier, losses.batch_all_triplet, recipe.loss)
    _fit(run, objective, batches, len(read) / (recipe.people_per_batch * recipe.samples_per_person))


def _train_parser(run: Run, recipe: ParserRecipe) -> None:
    if run.ccp is None:
        raise BadInput("The parser learns from CCP. Give its folder with --ccp.")
    ccp, crops = read_ccp(run.ccp)[0], _varied_crops(run, recipe.taught_crops)
    pascal = read_pascal(run.pascal) if run.pascal else []
    run.begin()
    torch.manual_seed(recipe.seed)
    pascal, taught = taught_photos(recipe, ccp, pascal, crops, run.folder)
    batches = ParserBatches(ccp, pascal, taught, Backgrounds(run.backgrounds), recipe.batch)
    torch.manual_seed(recipe.seed)
    objective = ParserObjective(ParserNetwork(recipe.pretrained and not recipe.start_from))
    _fit(run, objective, batches, len(ccp + pascal + taught) / recipe.batch)


def _train_detector(run: Run, recipe: DetectorRecipe) -> None:
    pascal, crops = pascal_photos(run), _varied_crops(run, recipe.crops)
    run.begin()
    photos = {"pascal": pascal} | completed_photos(run, recipe)
    weighted = [(WEIGHTS[name], found) for name, found in photos.items()]
    scenes = Scenes(weighted, cutouts(crops, Crops(run).parser))
    torch.manual_seed(recipe.seed)
    objective = DetectorObjective(DetectorNetwork(recipe.pretrained and not recipe.start_from))
    if recipe.freeze_front:
        objective.network.freeze_front()
    count = sum(map(len, photos.values()))
    _fit(run, objective, lambda random, _: scenes.batch(random, recipe.batch), count / recipe.batch)


def _varied_crops(run: Run, count: int) -> list[Pixels]:
    """From each data set in turn, so that a small set's cameras count too."""
    sets, reader = [subset(shots, count) for shots in sources.shots_by_set(run)], Crops(run)
    shots = islice(filter(None, chain.from_iterable(zip_longest(*sets))), count)
    return [reader.read(shot).pixels for shot in shots]


def _fit(run: Run, objective: nn.Module, draw: Draw, batches_per_epoch: float) -> None:
    recipe = run.recipe
    if recipe.start_from:
        start_from(recipe.start_from, objective)
    steps = max(1, round(recipe.epochs * batches_per_epoch / processes()))
    fit(objective, draw, steps, recipe.optimiser, recipe.seed, run.checkpoint)
