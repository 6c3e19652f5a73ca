"""How well a phenotype's model predicts samples that it has not seen."""

from typing import Any

import numpy as np

from hpcnet.report.blocks import Facts, Finding, Section
from hpcnet.report.columns import numbers
from hpcnet.report.plots import INK, NARROW, PALETTE, Axis, Cells, Labels, Layer, Line, Panel, Plot, guide
from hpcnet.report.source import Source
from hpcnet.report.words import percent, short

SCORES = {"accuracy": "Accuracy", "balanced_accuracy": "Balanced accuracy", "auc": "Area under the ROC curve"}


def validation(run: Source) -> Section:
    section = Section("validation", "Validation")
    if not run.result.has("validation"):
        return section
    found = run.result.document("validation")
    if found["accuracy"] is None:
        detail = (
            "Its accuracy on the training samples says little about new ones. Run it again with --folds 10."
        )
        section.findings.append(Finding(f"The model of {found['trait']} was not validated.", detail, True))
    else:
        section.findings.append(_finding(found))
        section.blocks += [_roc(run, found), _confusion(found), Facts("Held out", _held_out(found))]
    fitted = {
        label: f"{found[f'fitted_{name}']:.3f}" for name, label in SCORES.items() if found[f"fitted_{name}"]
    }
    section.blocks.append(Facts("On the training samples (optimistic)", fitted))
    return section


def _finding(found: dict[str, Any]) -> Finding:
    low, high = found["accuracy_interval"]
    detail = (
        f"The 95% interval is {percent(low)} to {percent(high)}; always naming the commonest class gives "
        f"{percent(found['majority_rate'])}. The area under the ROC curve is {found['auc']:.2f}. Every "
        f"step, the screen included, was repeated inside each of {found['folds']} folds."
    )
    if "permutation_p" in found:
        detail += f" Against shuffled labels, p = {found['permutation_p']:.2g}."
    if found["balanced_accuracy_interval"][0] <= 1 / len(found["classes"]):
        headline = f"The model is not shown to predict {found['trait']} better than a guess."
        return Finding(
            headline, f"It is right for {percent(found['accuracy'])} of held-out samples. {detail}", True
        )
    return Finding(
        f"{found['trait']} is predicted correctly for {percent(found['accuracy'])} of held-out samples.",
        detail,
    )


def _held_out(found: dict[str, Any]) -> dict[str, str]:
    rows = {}
    for name, label in SCORES.items():
        interval = found.get(f"{name}_interval")
        rows[label] = f"{found[name]:.3f}" + (
            f" ({interval[0]:.3f} to {interval[1]:.3f})" if interval else ""
        )
    return rows | {"Commonest class alone": f"{found['majority_rate']:.3f}"}


def _roc(run: Source, found: dict[str, Any]) -> Plot:
    curves = list(run.table("roc").groupby("class", sort=False))
    if len(curves) == 2:  # the other is its mirror image
        curves = curves[:1]
    layers: list[Layer] = [guide((0, 1), (0, 1))]
    for number, (label, curve) in enumerate(curves):
        false, true = numbers(curve["false_positive_rate"]), numbers(curve["true_positive_rate"])
        name = f"{short(label)} (AUC {np.trapezoid(true, false):.2f})"
        colour = PALETTE[number % len(PALETTE)]
        layers.append(Line(false, true, colour, name, 2.2, dashed=number >= len(PALETTE)))
    limits = (-0.02, 1.02)
    caption = f"Each class against the rest, from the held-out samples of {found['folds']} folds."
    panel = Panel(Axis("True positive rate", limits), layers)
    return Plot(
        "roc", "Validated ROC curve", Axis("False positive rate", limits), [panel], caption, width=NARROW
    )


def _confusion(found: dict[str, Any]) -> Plot:
    counts = np.array(found["confusion"])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    layers: list[Layer] = [Cells(shares)]
    scale = 1.6 if len(counts) <= 5 else 1
    for chosen, colour in ((shares > 0.6, "#ffffff"), (shares <= 0.6, INK)):
        observed, predicted = np.nonzero(chosen)
        layers.append(
            Labels(predicted, observed, [f"{number:,}" for number in counts[chosen]], colour, scale=scale)
        )
    last = len(counts) - 0.5
    x = Axis(
        "Predicted",
        (-0.5, last),
        [(row, short(name, max(48 // len(counts), 3))) for row, name in enumerate(found["classes"])],
    )
    y = Axis("Observed", (last, -0.5), list(enumerate(map(short, found["classes"]))))
    caption = "Held-out samples. The shade is the share of the observed class."
    return Plot("confusion", "Confusion matrix", x, [Panel(y, layers, 368)], caption, width=NARROW)
