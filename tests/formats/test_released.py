"""Files that a release saved open in every later one, and give the answers that they gave then.

The files under 1/ are never written again. For a new format, run this module as a script, which
adds a folder: python -m tests.formats.test_released
"""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import wavemine as wm
from wavemine.core.archive import FORMAT_VERSION

HERE = Path(__file__).parent
TABLE = pl.read_csv(HERE / "table.csv")
ROWS, NUMBERS = TABLE["a", "b", "c", "d", "shop"], TABLE["a", "b"]
CLOUDS = wm.read_clouds(TABLE, "id", label="kind", columns=["a", "shop"])
PLAIN = wm.read_clouds(TABLE, "id", columns=["a", "b"])


def _answers(model):
    match model:
        case wm.CloudStream():
            return model.update(TABLE.head(50)).scores()
        case wm.CloudMiner():
            return model.table(CLOUDS)["confidence", "outlier_score"].to_numpy()
        case wm.CloudIndex():
            return model.kneighbors(CLOUDS, 2)[0]
        case wm.CloudEmbedding():
            return model.transform(CLOUDS)
        case wm.CloudOutlierDetector():
            return model.score_samples(CLOUDS)
        case wm.DMine():
            return model.divergence(PLAIN)
        case wm.SurfaceRegressor():
            return model.predict_interval(ROWS.head(20))
        case wm.SurfaceClassifier():
            return model.predict_proba(ROWS.head(20))
        case wm.WaveletSmoother():
            return model.predict(NUMBERS.head(20))
    return model.predict(CLOUDS)


@pytest.mark.parametrize(
    "path", sorted(HERE.glob("*/*.npz")), ids=lambda p: f"{p.parent.name}/{p.stem}"
)
def test_it_opens_and_answers_as_it_did(path):
    expected = json.loads(path.with_name("answers.json").read_text())[path.stem]
    np.testing.assert_allclose(_answers(wm.load(path)), expected, rtol=1e-3, atol=1e-3)


def test_the_current_format_has_files():
    assert (HERE / str(FORMAT_VERSION) / "answers.json").exists()


def _models():
    kinds = "Miner", "Classifier", "Regressor", "Clusterer", "OutlierDetector", "Index"
    models = {kind: getattr(wm, f"Cloud{kind}")().fit(CLOUDS, CLOUDS.labels) for kind in kinds}
    return models | {
        "Embedding": wm.CloudEmbedding(3).fit(CLOUDS),
        "Stream": wm.CloudStream(models["OutlierDetector"], window=200).update(TABLE),
        "DMine": wm.DMine().fit(PLAIN, CLOUDS.labels),
        "Grid": wm.SurfaceRegressor().fit(NUMBERS, TABLE["y"]),
        "Sparse": wm.SurfaceRegressor().fit(ROWS, TABLE["y"]),
        "Poisson": wm.SurfaceRegressor("poisson").fit(ROWS, TABLE["y"].exp().round()),
        "Classes": wm.SurfaceClassifier().fit(ROWS, TABLE["kind"]),
        "Wavelet": wm.WaveletSmoother(level=3).fit(NUMBERS, TABLE["y"]),
    }


if __name__ == "__main__":
    folder, answers = HERE / str(FORMAT_VERSION), {}
    folder.mkdir()
    for name, model in _models().items():
        model.save(folder / f"{name}.npz")
        answers[name] = np.round(np.array(_answers(model), float), 5).tolist()
    (folder / "answers.json").write_text(json.dumps(answers) + "\n")
