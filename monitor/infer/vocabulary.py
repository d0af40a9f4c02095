"""The words that suggest what a column holds, strongest first. The column's values must confirm the guess."""

import re

TIME = "scored predicted prediction inference ts timestamp datetime time date created event at dt day epoch when"
SCORING_TIME = "scored predicted prediction inference"
LABEL_TIME = (
    "label labeled labelled outcome resolved resolution reviewed verified confirmed closed decided known feedback "
    "truth actual settled reported"
)
TRUTH = "truth true actual actuals groundtruth gt gold"
EITHER_CLASS = "label labels class category"  # logs use these for the true class, and for the model's answer
LABEL = f"label labels {TRUTH} target targets outcome verdict observed y class result"
PREDICTED = "predicted prediction predictions predict pred preds yhat hat decision flagged"
SCORE = (
    "score scores proba probas probability probabilities prob probs p pred preds prediction predictions predicted "
    "predict yhat risk likelihood confidence confidences output outputs"
)
RAW_SCORE = f"logit logits margin odds decile percentile {SCORE} decision points"
ID = "id ids uuid guid key ref reference"
REFERENCE = "prediction predictions pred inference request score scored scoring ref reference"  # to a prediction
ABOUT = f"{ID} time ts at date ms latency duration version count code reason source by error"  # as in prediction_id
INPUT = "request instance instances input inputs feature features"
OUTPUT = "response prediction predictions output outputs"
PAYLOAD = "data value values bytes body payload base b64"  # these say nothing of what is inside
ROW_KIND = "status type kind event direction mode code"
CALENDAR = "year quarter month week weekday day dow date"
PERSONAL = (
    "name surname firstname lastname username email mail phone mobile address street ip ssn passport iban dob "
    "password token comment comments note notes text message description"
)
SERVING = "latency ms host hostname pod endpoint version encoding shadow threshold"
AFTERMATH = (  # known only with the outcome
    f"label labels labeled labelled {TRUTH} target outcome verdict resolved resolution reviewer annotator feedback"
)


def words_of(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def has_any(words: tuple[str, ...], vocabulary: str) -> bool:
    return not set(words).isdisjoint(vocabulary.split())
