"""What a training run is given, apart from its task."""

from dataclasses import dataclass, fields
from math import inf
from numbers import Real
from typing import Any, Literal

from crasp.errors import InputError, LimitError, whole_number

MAX_TRAINING_LENGTH = 2_048
MAX_TRAINING_TOKENS = 20_000_000
MAX_TOKEN_COUNTS = 100_000_000
MAX_PARAMETERS = 20_000_000
MAX_ACTIVATIONS = 200_000_000
MAX_LAYERS = 64
# Products of two mantissas, summed, must stay exact in a double.
MAX_TRAINED_BITS = 24

# A coarse grid floors attention to zero sooner, and narrow values leave few activations to reason about.
FOR_PROOFS = {"fraction": 4, "heads": 2, "value_width": 1, "steps": 200, "batch": 32, "learning_rate": 0.015}
# A later layer counts each distinct activation of the one before, so those must be fewer still.
_FRACTION_FOR_DEEP_PROOFS = 2
# The other whole numbers start at 1.
_LEAST = {"bits": 2, "fraction": 0, "seed": 0}


@dataclass(frozen=True)
class TrainingSettings:
    """The model's shape, its number format, the data and the optimiser.

    Each head writes `value_width` coordinates of its own, or all of them where that is None.
    With `round_aware`, the last third of the steps train the rounded model.
    """

    length: int = 20
    kind: Literal["log", "fixed"] = "log"
    layers: int = 1
    heads: int = 1
    width: int = 8
    hidden: int = 16
    value_width: int | None = None
    bits: int = 20
    fraction: int = 8
    words: int = 1_000
    steps: int = 600
    batch: int = 64
    learning_rate: float = 0.01
    round_aware: bool = False
    seed: int = 0

    @classmethod
    def of(cls, options: dict[str, Any], n_tokens: int, *, proving: bool = False) -> "TrainingSettings":
        """The defaults for plain training or for proofs, with each option that is not None in their place."""
        names = [field.name for field in fields(cls)]
        if unknown := [name for name in options if name not in names]:
            raise InputError(f"there is no setting {unknown[0]!r}: the settings are {', '.join(names)}")
        given = {name: _plain(name, value) for name, value in options.items() if value is not None}
        defaults: dict[str, Any] = dict(FOR_PROOFS) if proving else {}
        if proving and given.get("layers", 1) != 1:
            defaults["fraction"] = _FRACTION_FOR_DEEP_PROOFS
        chosen = defaults | given
        if (fraction := chosen.get("fraction")) is not None:
            chosen.setdefault("bits", min(MAX_TRAINED_BITS, fraction + (6 if proving else 12)))
        settings = cls(**chosen)
        if settings.words * settings.length * n_tokens > MAX_TOKEN_COUNTS:
            raise LimitError(f"words times length times tokens is past the limit of {MAX_TOKEN_COUNTS:,}")
        return settings

    def __post_init__(self) -> None:
        if self.kind not in ("log", "fixed"):
            raise InputError(f"kind must be log or fixed, not {self.kind!r}")
        if self.fraction > self.bits - 2:
            raise InputError(f"{self.fraction} fractional bits need at least {self.fraction + 2} bits in all")
        if self.heads * (self.value_width or 0) > self.width:
            raise InputError(f"{self.heads} heads of value width {self.value_width} need a larger width")
        parameters = self.layers * self.width * (3 * self.heads * self.width + 2 * self.hidden)
        attention = self.length if self.layers > 1 else 0
        per_position = self.layers * (self.heads * (3 * self.width + attention) + self.hidden)
        per_step = min(self.batch, self.words) * self.length * per_position
        for what, size, limit in (
            ("the training length", self.length, MAX_TRAINING_LENGTH),
            ("words times length", self.words * self.length, MAX_TRAINING_TOKENS),
            ("the number of layers", self.layers, MAX_LAYERS),
            ("the number of weights", parameters, MAX_PARAMETERS),
            ("the number of activations in a batch", per_step, MAX_ACTIVATIONS),
            ("the number of bits", self.bits, MAX_TRAINED_BITS),
        ):
            if size > limit:
                raise LimitError(f"{what} is {size:,}, past the limit of {limit:,}")


def _plain(name: str, value: Any) -> Any:
    """A setting in Python's own type, so that equal settings are stored and hashed alike."""
    if name == "kind":
        return value
    if name == "round_aware":
        return bool(value)
    if name != "learning_rate":
        return whole_number(name, value, least=_LEAST.get(name, 1))
    if not (isinstance(value, Real) and 0 < float(value) < inf):
        raise InputError(f"the learning rate must be above 0, not {value!r}")
    return float(value)
