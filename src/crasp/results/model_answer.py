"""What `diff` returns for a floating-point model."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING

from crasp.logic.alphabet import Tokens, quote_some
from crasp.results.answer import Answer

if TYPE_CHECKING:
    from crasp.checking.evidence import Evidence, Question


@dataclass(frozen=True)
class ModelAnswer(Answer):
    """An `Answer` that may also be `agrees`: right up to `none_up_to`, the last length that was asked about.

    `margin` is the model's on the witness, and below 0. `replayed` says whether the model's own library
    confirms the failure in float64, and `fails_in_own_dtype` whether it does in the model's dtype. Both are
    None where the witness is too long for that. `run_up_to` is the length up to which every word was run.
    Words are over `alphabet`, and the id `bos` is put first. For a language, `model_accepts` is the model's
    verdict on the witness.
    """

    margin: float | None = None
    replayed: bool | None = None
    fails_in_own_dtype: bool | None = None
    dtype: str = "float32"
    run_up_to: int = 0
    alphabet: Tokens = ()
    bos: int | None = None
    model_accepts: bool | None = None

    @classmethod
    def of_model(cls, question: "Question", evidence: "Evidence", model_is_first: bool) -> "ModelAnswer":
        posed, about_tasks, order = question.posed, not question.task.is_language, 1 if model_is_first else -1
        if evidence.word is not None:
            logits, holds = question.logits_on(evidence.word).center, question.labels_on(evidence.word).holds
            claims = posed.readout.outputs(logits)[0]
            said, meant = (sorted(compress(question.task.names, side)) for side in (claims, holds[0]))
            if posed.readout.read == "top" and not said:
                # The top logit stands for a token that is no output.
                said = [posed.model.logit_name(logits[0].argmax())]
            evidence.verdicts = (bool(claims[0]), bool(holds[0, 0]))[::order]
            evidence.outputs = (said, meant)[::order]
        in_float64, in_own_dtype = (evidence.word and question.replayed(evidence.word)) or (None, None)
        answer = vars(Answer.of(evidence, "different", "equivalent", about_tasks=about_tasks))
        if answer["verdict"] == "unknown" and evidence.none_up_to == question.longest:
            answer = {**answer, "verdict": "agrees"}
        return cls(
            **answer,
            margin=evidence.margin,
            replayed=in_float64,
            fails_in_own_dtype=in_own_dtype,
            dtype=question.posed.model.library.dtype,
            run_up_to=evidence.run_up_to,
            alphabet=question.tokens,
            model_accepts=None if about_tasks or not evidence.word else bool(claims[0]),
            bos=int(posed.start[0]) if len(posed.start) else None,
        )

    def __str__(self) -> str:
        lines = [Answer.__str__(replace(self, accepted_by=None))]
        if self.verdict == "agrees":
            claim = f"the model is right on every word up to length {self.none_up_to}"
            lines = [
                f"agrees: {claim} (proved by {self.method})",
                *[f"Note that {self.reason}."] * bool(self.reason),
            ]
        if self.run_up_to > (self.none_up_to or 0) and self.verdict != "equivalent":
            lines.append(f"Every word up to length {self.run_up_to} was run in float64, and none fails.")
        if self.witness is not None:
            wrongly = {True: "wrongly accepts it", False: "wrongly rejects it", None: "is wrong"}
            lines.append(f"The model {wrongly[self.model_accepts]}, with a margin of {self.margin:.3g}.")
            if self.replayed is None:
                lines.append("The word is too long to replay with the model's own library.")
            elif not self.replayed:
                lines.append(
                    "Its library gets the word right in float64, through steps that it keeps in float32."
                )
            elif not self.fails_in_own_dtype:
                lines.append(f"In its own {self.dtype} the model gets this word right, by rounding.")
        first = "nothing" if self.bos is None else f"id {self.bos}"
        return "\n".join([*lines, f"Words are over {quote_some(self.alphabet)}, with {first} put first."])
