import base64

import numpy as np
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_curve

from ussl_monai.reports.charts import calibration_points, draw_histogram, roc_points


def test_the_curves_are_scikit_learns():
    random = np.random.default_rng(0)
    probabilities = random.choice(random.random(15), 80)
    targets = random.random(80) < probabilities
    expected = roc_curve(targets, probabilities, drop_intermediate=False)[:2]
    np.testing.assert_allclose(roc_points(targets, probabilities), expected)
    predicted, observed, _ = calibration_points(targets, probabilities)
    np.testing.assert_allclose(
        (observed, predicted), calibration_curve(targets, probabilities, n_bins=5, strategy="uniform")
    )


def test_a_dollar_in_a_figure_is_not_mathematics():
    assert b">$x^$<" in base64.b64decode(draw_histogram([0.5], "$x^$", "Frames").partition(",")[2])
