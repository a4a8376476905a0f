"""What a training run is given, apart from its task."""

from dataclasses import dataclass, fields, replace
from math import inf
from numbers import Real
from typing import Any, Literal

from crasp.budget import Budget, Progress
from crasp.errors import InputError, LimitError, whole_number
from crasp.files import StrPath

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
# Small weights keep the bounds on a layer tight: a proof to length 100 then takes seconds.
_DECAY_FOR_PROOFS = 0.3
OWN_POSITIONS = {"gpt2": "learned", "llama": "rotary"}
# The other whole numbers start at 1.
_LEAST = {"bits": 2, "fraction": 0, "seed": 0}
_DERIVED = "may_refine", "stepwise"
_CHOICES = {
    "kind": ("log", "fixed"),
    "arch": ("gpt2", "llama"),
    "positions": ("none", "learned", "rotary"),
    "read": ("verdict", "sets", "top"),
}


@dataclass(frozen=True)
class TrainingSettings:
    """The model's shape, its number format, the data and the optimiser.

    Each head writes `value_width` coordinates of its own, or all of them where that is None.
    With `round_aware`, the last third of the steps train the rounded model.
    `may_refine` allows a finer grid if rounding changes a verdict, and `stepwise` marks a step network.

    Every other field enters the identity of checkpoints and of a sweep's records. So a new field, or a new
    default, orphans all stored work unless `chosen` leaves it out at its old value.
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
    may_refine: bool = False
    stepwise: bool = False

    @property
    def chosen(self) -> dict[str, Any]:
        """The settings that a user can choose, by which checkpoints and a sweep's records are known."""
        return {name: value for name, value in vars(self).items() if name not in _DERIVED}

    @property
    def insists_on_default_grid(self) -> bool:
        """The one case in which `chosen` does not show `may_refine`."""
        is_default = (self.bits, self.fraction) == (TrainingSettings.bits, TrainingSettings.fraction)
        return is_default and not (self.may_refine or self.round_aware)

    @classmethod
    def of(cls, options: dict[str, Any], n_tokens: int, *, proving: bool = False) -> "TrainingSettings":
        """The defaults for plain training or for proofs, with each option that is not None in their place."""
        given = given_settings(cls, options)
        defaults: dict[str, Any] = dict(FOR_PROOFS) if proving else {}
        if proving and given.get("layers", 1) != 1:
            defaults["fraction"] = _FRACTION_FOR_DEEP_PROOFS
        chosen = defaults | given
        if (fraction := chosen.get("fraction")) is not None:
            chosen.setdefault("bits", min(MAX_TRAINED_BITS, fraction + (6 if proving else 12)))
        settings = cls(
            **chosen, may_refine=not (proving or given.keys() & {"bits", "fraction", "round_aware"})
        )
        if settings.bits > MAX_TRAINED_BITS:
            raise LimitError(f"the number of bits is {settings.bits:,}, past the limit of {MAX_TRAINED_BITS}")
        if settings.words * settings.length * n_tokens > MAX_TOKEN_COUNTS:
            raise LimitError(f"words times length times tokens is past the limit of {MAX_TOKEN_COUNTS:,}")
        return settings

    def __post_init__(self) -> None:
        if self.fraction > self.bits - 2:
            raise InputError(f"{self.fraction} fractional bits need at least {self.fraction + 2} bits in all")
        if self.heads * (self.value_width or 0) > self.width:
            raise InputError(f"{self.heads} heads of value width {self.value_width} need a larger width")
        parameters = self.layers * self.width * (3 * self.heads * self.width + 2 * self.hidden)
        attention = self.length if self.layers > 1 else 0
        per_position = self.layers * (self.heads * (3 * self.width + attention) + self.hidden)
        per_step = min(self.batch, self.words) * self.length * per_position
        _check_limits(self, self.length, parameters, per_step)


@dataclass(frozen=True)
class ArchSettings:
    """The same for GPT-2 or Llama. `context` is the number of positions, with that of the start token.

    `read` and `context` are None until they are taken from the training words. Every field enters the
    identity of stored work.
    """

    arch: Literal["gpt2", "llama"]
    positions: Literal["none", "learned", "rotary"] = "none"
    offsets: bool = False
    read: Literal["verdict", "sets", "top"] | None = None
    length: int = 50
    layers: int = 2
    heads: int = 1
    width: int = 16
    hidden: int = 64
    context: int | None = None
    words: int = 4_000
    steps: int = 1_000
    batch: int = 32
    learning_rate: float = 0.01
    weight_decay: float = 0.01
    seed: int = 0
    until_length: int | None = None

    @property
    def chosen(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def of(cls, options: dict[str, Any]) -> "ArchSettings":
        given = given_settings(cls, options)
        # Both follow the width: as in GPT-2, and so that a step moves a layer's output equally far.
        growth = given.get("width", cls.width) / cls.width
        learning_rate = cls.learning_rate / max(1, growth)
        defaults: dict[str, Any] = {"hidden": round(cls.hidden * growth), "learning_rate": learning_rate}
        if given.get("until_length") and (given.get("layers"), given.get("positions", "none")) != (1, "none"):
            defaults["weight_decay"] = _DECAY_FOR_PROOFS
        return cls(**defaults | given)

    def fitted_to(self, longest_word: int, longest_test: int = 0) -> "ArchSettings":
        """With positions for words three times as long as any in training, which is where papers test."""
        needed = max(longest_word, longest_test, self.until_length or 0) + 1
        if self.context is not None and self.context < needed:
            raise InputError(f"--context must be at least {needed:,}: the longest word, and the start token")
        # Positions that are not learned cost nothing.
        context = self.context or max(needed, 3 * longest_word + 1, 1024 * (self.positions != "learned"))
        self._check_size(longest_word, context)
        return replace(self, context=context)

    def __post_init__(self) -> None:
        if self.positions not in ("none", OWN_POSITIONS[self.arch]):
            other = next(arch for arch in OWN_POSITIONS if arch != self.arch)
            raise InputError(f"{self.arch} has no {self.positions} positions: use --arch {other}")
        if self.offsets and self.positions != "learned":
            raise InputError("--offsets needs --positions learned: a shift changes nothing for the others")
        if self.width % (self.heads * (2 if self.arch == "llama" else 1)):
            twice = "twice " * (self.arch == "llama")
            raise InputError(f"the width, {self.width}, must be a multiple of {twice}the number of heads")
        if (self.until_length or 0) > MAX_TRAINING_LENGTH:
            raise LimitError(f"--until-length is past the limit of {MAX_TRAINING_LENGTH:,}")
        self._check_size(self.length, self.context or 0)

    def _check_size(self, length: int, context: int) -> None:
        parameters = self.width * (self.layers * (4 * self.width + 3 * self.hidden) + context)
        per_position = self.layers * (4 * self.width + self.hidden + self.heads * length)
        _check_limits(self, length, parameters, self.batch * length * per_position)


@dataclass(frozen=True)
class RunOptions:
    """Where and how long a run works. Unlike its settings, these may change when it is resumed."""

    budget: Budget
    device: str = "cpu"
    out: StrPath | None = None
    progress: Progress | None = None
    one_thread: bool = False


def _check_limits(
    settings: TrainingSettings | ArchSettings, length: int, weights: int, per_step: int
) -> None:
    for what, size, limit in (
        ("the training length", settings.length, MAX_TRAINING_LENGTH),
        ("words times length", settings.words * length, MAX_TRAINING_TOKENS),
        ("the number of layers", settings.layers, MAX_LAYERS),
        ("the number of weights", weights, MAX_PARAMETERS),
        ("the number of activations in a batch", per_step, MAX_ACTIVATIONS),
    ):
        if size > limit:
            raise LimitError(f"{what} is {size:,}, past the limit of {limit:,}")


def given_settings(kind: type[TrainingSettings | ArchSettings], options: dict[str, Any]) -> dict[str, Any]:
    """The options that were set. A flag that is off is not."""
    names = [field.name for field in fields(kind) if field.name not in _DERIVED]
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    for name in options:
        if name in _DERIVED or name not in (*TrainingSettings.__annotations__, *ArchSettings.__annotations__):
            raise InputError(f"there is no setting {name!r}: the settings are {', '.join(names)}")
        if name in given and name not in names:
            cause = (
                "is for the fixed-point model: leave it or --arch out" if "arch" in names else "needs --arch"
            )
            raise InputError(f"--{name.replace('_', '-')} {cause}")
    return {name: _plain(name, value) for name, value in given.items()}


def _plain(name: str, value: Any) -> Any:
    """A setting in Python's own type, so that equal settings are stored and hashed alike."""
    if name in _CHOICES:
        if value not in _CHOICES[name]:
            raise InputError(f"{name} must be {' or '.join(_CHOICES[name])}, not {value!r}")
        return str(value)
    if name in ("round_aware", "offsets"):
        return bool(value)
    if name == "weight_decay":
        if not (isinstance(value, Real) and 0 <= float(value) < inf):
            raise InputError(f"the weight decay must be 0 or more, not {value!r}")
        return float(value)
    if name != "learning_rate":
        return whole_number(name, value, least=_LEAST.get(name, 1))
    if not (isinstance(value, Real) and 0 < float(value) < inf):
        raise InputError(f"the learning rate must be above 0, not {value!r}")
    return float(value)
