"""The experiments of Varshney and Ramamurthy (2015), section 5: four on scale, one on degree."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from labeler.output_files import drafted
from labeler.studies.kernel import accuracy
from labeler.studies.kernel.choice import select_kernel
from labeler.studies.kernel.plot import kernel_figure
from labeler.studies.kernel.recommendation import recommend
from labeler.studies.reproduction.markdown import table

FILES = ("haberman.csv", "esl_mixture.csv", "esl_mixture_means.csv")
# The printed scales: by topology, and the best by validation.
PRINTED = {
    "circle": (0.1677, 0.1677),
    "noisy circle": (0.1389, 0.1389),
    "Haberman": (7.197, 7.197),
    "ESL mixture": (0.4292, 0.6251),
}
SCALE_HEADER = (
    "Data",
    "Scale by topology",
    "Printed",
    "Best scale",
    "Printed",
    "Accuracy at ours",
    "Best accuracy",
    "β0, β1",
)
LITERAL_CIRCLE = "circle of radius 0.1"
CIRCLE_ITEMS = 250
MIXTURE_VALIDATION_ITEMS = 10_000
SCALES_TRIED = 40
DEGREES = [1, 2, 3, 4, 5]

Result = dict[str, Any]
Sample = tuple[np.ndarray, np.ndarray]


def tasks(data: Path, trials: int) -> dict[str, Callable[[], Result]]:
    return {
        f"varshney-{_slug(name)}-{trial}": partial(run_trial, name, data, trial)
        for name in (*PRINTED, LITERAL_CIRCLE)
        for trial in range(trials)
    }


def run_trial(name: str, data: Path, trial: int) -> Result:
    """One kernel choice, with held-out accuracy. A trial draws new items, or new folds."""
    (X, y), validation = _samples(name, data, np.random.default_rng(trial))
    choice = select_kernel(X, y).to_dict()
    if validation is None:
        held_out = partial(accuracy.cross_validated, X, y, accuracy.folds(y, trial))
    else:
        held_out = partial(accuracy.validated, X, y, *validation)
    scales = np.geomspace(choice["rbf_scale"] / 8, choice["rbf_scale"] * 8, SCALES_TRIED)
    scales = np.union1d(scales, [choice["rbf_scale"], choice["robust_rbf_scale"]]).tolist()
    choice["accuracy"] = {
        "items": len(y if validation is None else validation[1]),
        "scales": scales,
        "rbf": [held_out(accuracy.rbf_model(scale)) for scale in scales],
        "degrees": DEGREES,
        "polynomial": [held_out(accuracy.polynomial_model(degree)) for degree in DEGREES],
    }
    return choice | {"recommended": recommend(choice), "name": name, "trial": trial}


def section(results: dict[str, Result], folder: Path) -> str:
    trials: dict[str, list[Result]] = {name: [] for name in (*PRINTED, LITERAL_CIRCLE)}
    for result in sorted(results.values(), key=lambda result: result["trial"]):
        trials[result["name"]].append(result)
    pictures = []
    for name in PRINTED:
        file = f"varshney-{_slug(name)}.png"
        with drafted(folder / file) as draft:
            kernel_figure(trials[name][0], f"{name}, first trial").savefig(draft, dpi=90)
        pictures.append(f"![Betti curves and SVM accuracy: {name}]({file})")
    circles, literal = trials["circle"], trials[LITERAL_CIRCLE]
    births, deaths = zip(*(each["h1"][0] for each in circles if each["h1"]), strict=True)
    by_degree = np.median([each["accuracy"]["polynomial"] for each in circles], axis=0)
    return "\n\n".join(
        [
            "## Varshney and Ramamurthy: choosing a kernel",
            f"Medians of {len(circles)} trials, with their range. Accuracy is that of an SVM with "
            "C = 1 (the paper gives no C): on fresh items, or by ten folds for Haberman. Where "
            "several scales are best, the middle one is shown.",
            table(SCALE_HEADER, (_scale_row(name, trials[name]) for name in PRINTED)),
            'The paper\'s circle has "radius 0.1". Taken at its word, it shows a loop in '
            f"{sum(each['betti'][1] > 0 for each in literal)} of {len(literal)} trials, so these "
            "circles have squared radius 0.1, and the noisy one has random labels between "
            f"squared radii 0.06 and 0.14. The circle's loop is born at {_spread(births)} and "
            f"dies at {_spread(deaths)}; the paper prints 0.1677 and 0.2947.",
            "The least polynomial degree for the circle is "
            f"{_values(each['min_polynomial_degree'] for each in circles)}; the paper prints 2.",
            table(["Degree", *map(str, DEGREES)], [["Accuracy", *(f"{a:.1%}" for a in by_degree)]]),
            *pictures,
        ]
    )


def _samples(name: str, data: Path, rng: np.random.Generator) -> tuple[Sample, Sample | None]:
    """Training items, and validation items where the generator is known."""
    if name == "Haberman":
        return _read(data / "haberman.csv", header_rows=0), None
    if name == "ESL mixture":
        means, classes = _read(data / "esl_mixture_means.csv")
        drawn = rng.integers(len(means), size=MIXTURE_VALIDATION_ITEMS)
        fresh = rng.normal(means[drawn], np.sqrt(1 / 5))
        return _read(data / "esl_mixture.csv"), (fresh, classes[drawn])
    return _circle(name, rng), _circle(name, rng)


def _read(path: Path, header_rows: int = 1) -> Sample:
    rows = np.loadtxt(path, delimiter=",", skiprows=header_rows)
    return rows[:, :-1], rows[:, -1] == 1


def _circle(name: str, rng: np.random.Generator) -> Sample:
    X = rng.random((CIRCLE_ITEMS, 2))
    squares = ((X - 0.5) ** 2).sum(axis=1)
    inside = squares < (0.1**2 if name == LITERAL_CIRCLE else 0.1)
    if name == "noisy circle":
        inside = np.where(np.abs(squares - 0.1) < 0.04, rng.random(len(X)) < 0.5, inside)
    return X, inside


def _scale_row(name: str, trials: list[Result]) -> list[object]:
    best_scales, chosen, best = [], [], []
    for each in trials:
        scales, accuracies = each["accuracy"]["scales"], each["accuracy"]["rbf"]
        best.append(max(accuracies))
        best_scales.append(np.median(np.array(scales)[np.array(accuracies) == best[-1]]))
        chosen.append(accuracies[scales.index(each["rbf_scale"])])
    return [
        name,
        _spread([each["rbf_scale"] for each in trials]),
        PRINTED[name][0],
        _spread(best_scales),
        PRINTED[name][1],
        f"{median(chosen):.1%}",
        f"{median(best):.1%}",
        _values(", ".join(map(str, each["betti"])) for each in trials),
    ]


def _spread(values: Sequence[float]) -> str:
    extent = f" ({min(values):.3f}–{max(values):.3f})" if min(values) != max(values) else ""
    return f"{median(values):.3f}{extent}"


def _values(values: Iterable[object]) -> str:
    return " or ".join(sorted(set(map(str, values))))


def _slug(name: str) -> str:
    return name.lower().replace(" ", "-").replace(".", "")
