"""A network as a list of layers, and the rules that such a list must meet."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

Activation = Literal["sigmoid", "softmax", "relu", "tanh", "linear"]
MergeMode = Literal["concat", "sum", "mul", "ave"]
Units = Annotated[int, Field(ge=1, le=2048)]
KernelSize = Annotated[int, Field(ge=1, le=64)]
DropoutRate = Annotated[float, Field(ge=0, lt=1)]
MAX_LAYERS = 16


class _Layer(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Conv1D(_Layer):
    """A causal convolution over time. Without `activation` it takes the searched one."""

    type: Literal["conv1d"]
    filters: Units
    kernel_size: KernelSize = 1
    activation: Activation | None = None


class Recurrent(_Layer):
    """A recurrent layer. Without `activation` it takes the searched one."""

    type: Literal["gru", "lstm", "simple_rnn"]
    units: Units
    activation: Activation | None = None
    bidirectional: bool = False
    merge_mode: MergeMode = "concat"


class Dropout(_Layer):
    type: Literal["dropout"]
    rate: DropoutRate


class Dense(_Layer):
    type: Literal["dense"]
    units: Units
    activation: Activation = "linear"


Layer = Annotated[Conv1D | Recurrent | Dropout | Dense, Field(discriminator="type")]
LAYER_KINDS: dict[str, type[BaseModel]] = {
    "conv1d": Conv1D,
    "gru": Recurrent,
    "lstm": Recurrent,
    "simple_rnn": Recurrent,
    "dropout": Dropout,
    "dense": Dense,
}


def last_recurrent(layers: tuple[Layer, ...]) -> int:
    """The position of the layer that turns a window into one vector; -1 if there is none."""
    return max((i for i, layer in enumerate(layers) if isinstance(layer, Recurrent)), default=-1)


def _check(layers: tuple[Layer, ...]) -> tuple[Layer, ...]:
    last = last_recurrent(layers)
    if last < 0:
        raise ValueError("a model needs a gru, lstm or simple_rnn layer")
    if any(isinstance(layer, Conv1D) for layer in layers[last:]):
        raise ValueError("a conv1d layer must come before the last recurrent layer")
    head = layers[-1]
    if not isinstance(head, Dense) or head.units != 1 or head.activation == "softmax":
        raise ValueError("the last layer must be {type: dense, units: 1}, without softmax")
    return layers


Layers = Annotated[tuple[Layer, ...], Field(max_length=MAX_LAYERS), AfterValidator(_check)]

GATES = {"simple_rnn": 1, "gru": 3, "lstm": 4}


def output_width(layer: Layer, inputs: int) -> int:
    """How many values `layer` gives for each time step, given `inputs` values."""
    match layer:
        case Conv1D():
            return layer.filters
        case Recurrent(bidirectional=True, merge_mode="concat"):
            return 2 * layer.units
        case Recurrent() | Dense():
            return layer.units
    return inputs


def multiply_adds(layers: tuple[Layer, ...], features: int, lookback: int) -> int:
    """The multiply-adds that one forecast needs. The zero first state needs no product."""
    total, width, steps = 0, features, lookback
    for i, layer in enumerate(layers):
        match layer:
            case Conv1D():
                total += steps * layer.kernel_size * width * layer.filters
            case Recurrent():
                columns = GATES[layer.type] * layer.units * (1 + layer.bidirectional)
                total += columns * (steps * width + (steps - 1) * layer.units)
            case Dense():
                total += steps * width * layer.units
        width = output_width(layer, width)
        if i == last_recurrent(layers):
            steps = 1
    return total


def is_small(layers: tuple[Layer, ...], features: int, lookback: int) -> bool:
    """Such a network's time goes on the number of its operations, more than on their size."""
    return multiply_adds(layers, features, lookback) < 500_000


def activation_values(layers: tuple[Layer, ...], lookback: int) -> int:
    """About how many values the layers compute for one window."""
    return lookback * sum(
        GATES[layer.type] * layer.units * (1 + layer.bidirectional)
        if isinstance(layer, Recurrent)
        else output_width(layer, 0)
        for layer in layers
    )
