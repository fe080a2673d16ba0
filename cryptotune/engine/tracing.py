"""How functions are handed to XLA. A piece that a program repeats is translated only once.

TensorFlow takes 5 ms to translate each tanh, root or barrier for XLA, as long as for 50 sums.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar, cast

import tensorflow as tf

from cryptotune.engine import devices

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Within another compiled function, calls with equal shapes share their translation.

    XLA then writes each call out, so none costs time in training.
    """
    traced = functools.cache(lambda device: jitted(function))
    return cast(Function, lambda *arguments: traced(devices.current())(*arguments))


def jitted(function: Callable[..., Any]) -> Any:
    """It keeps the shape of the device for which it is first called."""
    return tf.function(function, jit_compile=True, autograph=False)


def own_gradient(function: Callable[..., tuple[Any, Any]]) -> Callable[..., Any]:
    """`tf.custom_gradient`, hidden from the tape, which would derive each `compiled` piece."""

    @tf.custom_gradient
    def hidden(*arguments: Any) -> tuple[Any, Any]:
        return function(*tf.nest.map_structure(tf.stop_gradient, arguments))

    return hidden


@contextmanager
def own_settings() -> Iterator[None]:
    """For compiling and running a program. They are undone, as the process may be the user's."""
    config = tf.config.experimental
    tf32 = config.tensor_float_32_execution_enabled()
    config.enable_tensor_float_32_execution(False)
    try:
        yield
    finally:
        config.enable_tensor_float_32_execution(tf32)


_traces: dict[Any, Any] = {}


class Call(NamedTuple):
    """A `jitted` function with its arguments, whose shapes are the same in each of its calls."""

    function: Any
    arguments: tuple[Any, ...]

    @own_settings()
    def run(self) -> list[tf.Tensor]:
        """The results, flat. TensorFlow's own call would take longer to find the trace."""
        trace = self.traced()
        tensors = *tf.nest.flatten(self.arguments), *trace.captured_inputs
        return list(trace.inference_fn.call_flat(*tensors))

    def traced(self) -> Any:
        if self.function not in _traces:
            logger = tf.get_logger()
            level = logger.level
            logger.setLevel("ERROR")  # It takes pieces of several sizes for needless retracing.
            try:
                _traces[self.function] = self.function.get_concrete_function(*self.arguments)
            finally:
                logger.setLevel(level)
        return _traces[self.function]
