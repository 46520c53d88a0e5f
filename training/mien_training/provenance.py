"""What a model learnt from, and on what terms, for its card."""

from pathlib import Path

from mien.models.bundle import Bundle
from mien_training.recipe import DetectorRecipe, GaitRecipe, ImageRecipe, ParserRecipe
from mien_training.run import Provenance, Run, Source, is_run

RESEARCH_ONLY = "Research use only."
CCP = "CCP (Yang et al., 2014)"
PUBLIC_SETS = {
    "market1501": "Market-1501 (Zheng et al., 2015)",
    "cuhk03": "CUHK03 (Li et al., 2014)",
    "cuhk01": "CUHK01 (Li et al., 2012)",
    "peta": "{name} in PETA (Deng et al., 2014)",
    "pa100k": "PA-100K (Liu et al., 2017)",
    "ccp": CCP,
    "prcc": "PRCC (Yang et al., 2019)",
    "vc-clothes": "VC-Clothes (Wan et al., 2020)",
    "ltcc": "LTCC (Qian et al., 2020)",
    "casia-b": "CASIA-B (Yu et al., 2006)",
}


def _credit(source: Source) -> str:
    return PUBLIC_SETS.get(source.layout, "the user's own folder").format(name=source.folder.name)


def _of_model(folder: Path) -> Provenance:
    if is_run(folder):
        return provenance(Run.load(folder))
    manifest = Bundle.load(folder).manifest
    return Provenance(credits=manifest.trained_on.rstrip(".").split("; "), terms=[manifest.terms])


def inherited(run: Run) -> Provenance:
    """From the model that a run starts from, and from its teacher."""
    recipe = run.recipe
    models = [recipe.start_from, recipe.teacher if isinstance(recipe, ImageRecipe) else None]
    found = [_of_model(folder) for folder in models if folder]
    return Provenance(
        credits=[credit for one in found for credit in one.credits],
        terms=[terms for one in found for terms in one.terms],
    )


def provenance(run: Run) -> Provenance:
    recipe = run.recipe
    credits = [_credit(source) for source in run.sources]
    if run.ccp:
        credits.append(CCP)
    if run.inria:
        credits.append("INRIA Person (Dalal and Triggs, 2005)")
    if run.pascal:
        credits.append("Pascal-Person-Part (Chen et al., 2014)")
    if isinstance(recipe, DetectorRecipe):
        credits.append("PASCAL VOC's boxes (Everingham et al., 2010)")
        credits.append("Mien's own drawn people")
        if run.ccp or run.inria or run.backgrounds:
            credits.append("boxes model-labelled by DETR (Carion et al., 2020)")
    if isinstance(recipe, ParserRecipe):
        credits.append("parts model-labelled by a head on DINOv2 (Oquab et al., 2023)")
    if not isinstance(recipe, GaitRecipe) and recipe.pretrained and not recipe.start_from:
        dinov2 = isinstance(recipe, ImageRecipe) and recipe.backbone.startswith("dinov2")
        credits.append("DINOv2 (Oquab et al., 2023)" if dinov2 else "ImageNet weights")
    public = run.ccp or run.pascal or any(source.layout in PUBLIC_SETS for source in run.sources)
    return Provenance(
        credits=[*credits, recipe.trained_on.rstrip("."), *run.inherited.credits],
        terms=[RESEARCH_ONLY if public else "", recipe.terms, *run.inherited.terms],
    )
