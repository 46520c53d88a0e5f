"""The curves of an evaluation."""

from pathlib import Path

from matplotlib.figure import Figure

from mien.evaluation.measure import Results


def save_plots(results: Results, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    cmc = {name: list(enumerate(ranking.cmc, 1)) for name, ranking in results.rankings.items()}
    open_set = {name: result.curve for name, result in results.open_sets.items()}
    views = {
        name: [(int(v), x) for v, x in row.items() if v.isdecimal()]
        for name, row in results.by_view.items()
    }
    for file, curves, labels in (
        ("cmc", cmc, {"xlabel": "rank", "ylabel": "queries found (%)"}),
        (
            "open-set",
            open_set,
            {
                "xlabel": "strangers accepted (%)",
                "ylabel": "enrolled accepted (%)",
                "xscale": "log",
            },
        ),
        ("views", views, {"xlabel": "probe view (degrees)", "ylabel": "rank-1 (%)"}),
    ):
        if not curves:
            continue
        figure = Figure((6, 4), layout="constrained")
        axes = figure.subplots()
        for name, points in curves.items():
            axes.plot(*zip(*points, strict=True), ".-", label=name)
        for result in results.open_sets.values() if file == "open-set" else ():
            axes.plot(
                max(result.strangers_accepted, 0.1),
                result.enrolled_accepted,
                "k*",
                label="Mien's threshold",
            )
        axes.set(ylim=(0, 101), **labels)
        axes.legend()
        figure.savefig(folder / f"{file}.png", dpi=120)
