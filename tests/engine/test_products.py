import numpy as np
import pytest

from cryptotune.engine.products import FEW_ROWS, WIDE, products, tf


@pytest.mark.parametrize("rows", [FEW_ROWS, FEW_ROWS + 1])
@pytest.mark.parametrize("inputs", [WIDE - 1, WIDE])
@pytest.mark.parametrize("columns", [1, 5])
def test_every_form_of_a_product_has_numpys_derivatives(rows, inputs, columns):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, rows, inputs))
    kernels, d = rng.normal(size=(3, 2, inputs, columns)), rng.normal(size=(3, 2, rows, columns))

    @tf.function(jit_compile=True)
    def derivatives(x, kernels, d):
        with tf.GradientTape() as tape:
            tape.watch([x, kernels])
            results = products(x, kernels)
        return tape.gradient(results, [x, kernels], d)

    by_x, by_kernels = derivatives(tf.constant(x), tf.unstack(kernels), tf.unstack(d))
    np.testing.assert_allclose(by_x, np.einsum("glrc,glfc->lrf", d, kernels))
    np.testing.assert_allclose(by_kernels, np.einsum("lrf,glrc->glfc", x, d))
