from itertools import product

import numpy as np
import pytest

from cryptotune.engine.products import products, tf


@pytest.mark.parametrize("samples", [1, 4, 33])
@pytest.mark.parametrize(("inputs", "outputs"), [*product([1, 7, 8], [1, 5]), (64, 33), (128, 40)])
def test_every_form_of_a_product_has_numpys_derivatives(samples, inputs, outputs):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, inputs, samples))
    kernels, d = rng.normal(size=(3, 2, outputs, inputs)), rng.normal(size=(3, 2, outputs, samples))

    @tf.function(jit_compile=True)
    def derivatives(x, kernels, d):
        with tf.GradientTape() as tape:
            tape.watch([x, kernels])
            results = products(kernels, x)
        return tape.gradient(results, [x, kernels], d)

    by_x, by_kernels = derivatives(tf.constant(x), tf.unstack(kernels), tf.unstack(d))
    np.testing.assert_allclose(by_x, np.einsum("glcn,glcf->lfn", d, kernels))
    np.testing.assert_allclose(by_kernels, np.einsum("lfn,glcn->glcf", x, d))
