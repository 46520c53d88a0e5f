"""Writes a bundle to a folder, with a model card made from its manifest."""

from pathlib import Path

from mien.models.bundle import Bundle

PURPOSE = {
    "changed": "Embeds a person's picture with the clothes blanked out (`clothes=changed`).",
    "same": "Embeds a person's picture, clothes included (`clothes=same`).",
    "gait": "Embeds a walk from its aligned silhouettes.",
    "detector": "Finds the people in a picture, and says whether each one's whole body shows.",
    "parser": "Labels a person's picture: background, hair, skin, shoes, clothes, carried things.",
}


def model_card(bundle: Bundle) -> str:
    manifest = bundle.manifest
    rows = {
        "Fingerprint": f"`{bundle.fingerprint}`",
        "Input": "{} rows by {} columns".format(*manifest.input_size),
        "Trained on": manifest.trained_on,
        "Terms": manifest.terms,
        **{name: f"{value:.3g}" for name, value in manifest.figures.items()},
    }
    table = "\n".join(f"| {name} | {value} |" for name, value in rows.items())
    return (
        f"# Mien's `{manifest.role}` model\n\n{PURPOSE[manifest.role]}\n\n"
        f"| | |\n|---|---|\n{table}\n\n"
        "`bundle.json` holds the recipe. Results are leads for a person to check. Differences in "
        "error between groups of people have not been measured.\n"
    )


def write_bundle(bundle: Bundle, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in (bundle.to_files() | {"README.md": model_card(bundle).encode()}).items():
        (folder / name).write_bytes(content)
