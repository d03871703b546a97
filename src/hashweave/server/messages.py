"""The bodies of requests and answers, from which the OpenAPI description is made too."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, WrapValidator, model_validator

from hashweave.collection import Request
from hashweave.server import limits


def must_be(what: str) -> WrapValidator:
    """A validator that words a wrong value in our way. A fault deeper inside keeps its own."""

    def validate(value: Any, handler: Callable[[Any], Any]) -> Any:
        try:
            return handler(value)
        except ValidationError as error:
            if any(type(part) is int for fault in error.errors() for part in fault["loc"][:1]):
                raise
            raise ValueError(f"must be {what}") from None

    return WrapValidator(validate)


def whole_number(low: int, high: int) -> tuple[Any, WrapValidator]:
    return Field(ge=low, le=high), must_be(f"a whole number from {low} to {high:,}")


def _list_of(things: str, most: int) -> tuple[Any, WrapValidator]:
    return Field(max_length=most), must_be(f"a list of at most {most:,} {things}")


def _example(example: dict[str, Any], *, strict: bool = False) -> ConfigDict:
    # Strict, so that a misspelt "where" is an error and not a search without a filter.
    rules = ConfigDict(extra="forbid", strict=True) if strict else ConfigDict()
    return rules | ConfigDict(json_schema_extra={"examples": [example]})


_Value = str | bool | int | float | None
_Values = dict[str, _Value | list[_Value] | list[list[float]]]
_VALUES = "an object that gives each column text, a number, a flat list of those, or vectors"
_Text = Annotated[str | None, must_be("text")]
_Flag = Annotated[bool, must_be("true or false")]
_Id = Annotated[str | int, must_be("a record's id, as text or a whole number")]
_Query = Annotated[str | _Values | list[float], must_be(f"text, a list of numbers, or {_VALUES}")]

_HIT = {"rank": 1, "id": "007", "distance": 61, "score": 0.91, "name": "Sony turntable PS-LX350H"}
_NOTES = "Only if there are any: what was guessed at, or of no use."


class Options(BaseModel):
    k: Annotated[int, *whole_number(1, limits.MAX_K)] = Field(
        10, description="How many hits to give."
    )
    where: _Text = Field(
        None, description="An SQL expression that hits must pass, such as price < 500."
    )
    group_by: _Text = Field(None, description="Keep the best hit for each value of this column.")
    offset: Annotated[int, *whole_number(0, limits.MAX_CANDIDATES)] = Field(
        0, description="How many hits to skip, for a later page."
    )
    min_score: Annotated[float | None, Field(ge=-1, le=1), must_be("a number from -1 to 1")] = (
        Field(None, description="Leave out the hits that score less.")
    )
    columns: Annotated[list[str] | None, must_be("a list of the names of columns")] = Field(
        None, description="The records' columns to give. By default all, and with [] none."
    )
    rerank: Annotated[bool | None, must_be("true or false")] = Field(
        None, description="With false, rank by the codes alone."
    )
    candidates: Annotated[int | None, *whole_number(1, limits.MAX_CANDIDATES)] = Field(
        None, description="How many of the nearest codes to rerank."
    )
    explain: _Flag = Field(False, description="Add share.SOURCE: each source's part of the score.")

    def request(self) -> Request:
        columns = None if self.columns is None else tuple(self.columns)
        return Request(
            self.k, self.where, self.rerank, self.candidates, self.explain, self.group_by,
            self.offset, self.min_score, columns,
        )  # fmt: skip


class Search(Options):
    model_config = _example({"query": "sony turntable", "k": 1, "columns": ["name"]}, strict=True)

    query: _Query = Field(description="Free text, an object of values by column, or a vector.")
    text: _Text = Field(None, description="Free text beside an object of values.")


class SearchBatch(Options):
    model_config = _example(
        {"queries": ["sony turntable", {"nmae": "radio"}], "k": 1, "columns": ["name"]}, strict=True
    )

    queries: Annotated[list[_Query], *_list_of("queries", limits.MAX_QUERIES)] = Field(
        description=f"Up to {limits.MAX_QUERIES:,} queries, each as /search takes it."
    )

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if (
            len(self.queries) * max(self.k + self.offset, self.candidates or 0)
            > limits.MAX_BATCH_WORK
        ):
            raise ValueError(
                "The number of queries times k and offset, or times candidates, may be at most "
                f"{limits.MAX_BATCH_WORK:,}. Send fewer at a time"
            )
        return self


class Similar(Options):
    model_config = _example({"id": "14", "k": 1, "columns": ["name"]}, strict=True)

    id: _Id = Field(description="The id of a stored record.")


class ImageSearch(Options):
    model_config = _example({"k": 5}, strict=True)

    query: Annotated[_Values, must_be(_VALUES)] = Field(
        {}, description="Values for other columns, beside the image."
    )
    text: _Text = Field(None, description="Free text beside the image.")
    column: _Text = Field(None, description="The column of images, if there are several.")


class Upsert(BaseModel):
    model_config = _example({"records": [{"id": "15", "name": "Debut turntable"}]}, strict=True)

    records: Annotated[
        list[Annotated[_Values, must_be(_VALUES)]], *_list_of("records", limits.MAX_RECORDS)
    ] = Field(description=f"Up to {limits.MAX_RECORDS:,}. Each updates the one with its id.")


class Delete(BaseModel):
    model_config = _example({"ids": ["15"]}, strict=True)

    ids: Annotated[list[_Id] | None, *_list_of("ids", limits.MAX_RECORDS)] = Field(
        None, description=f"Up to {limits.MAX_RECORDS:,}."
    )
    where: _Text = Field(None, description="In place of ids, a filter that the records pass.")


_FINGERPRINT = "With both of a question's fingerprints, an answer never goes to other records."


class Answer(BaseModel):
    model_config = _example({"left_id": "007", "right_id": "14", "same": True}, strict=True)

    left_id: _Id
    right_id: _Id
    same: Annotated[bool | Literal["withdraw"], must_be('true, false or "withdraw"')]
    left_fingerprint: str = Field("", description=_FINGERPRINT)
    right_fingerprint: str = ""


class Answers(BaseModel):
    model_config = _example(
        {"answers": [{"left_id": "007", "right_id": "14", "same": True}]}, strict=True
    )

    answers: Annotated[list[Answer], *_list_of("answers", limits.MAX_ANSWERS)] = Field(
        description=f"Up to {limits.MAX_ANSWERS:,}, each with `left_id`, `right_id` and `same`, "
        'which is the boolean `true` or `false`, or `"withdraw"`. Of two for one pair, the later '
        "holds."
    )

    def listed(self) -> list[dict[str, Any]]:
        return [one.model_dump() for one in self.answers]


class Link(BaseModel):
    model_config = _example({"record": {"name": "Sony PS-LX350H turntable"}}, strict=True)

    record: Annotated[_Values, must_be(_VALUES)] = Field(
        description="Its values, under the collection's names for the columns."
    )
    min_probability: Annotated[float, Field(gt=0, lt=1), must_be("above 0 and below 1")] = Field(
        0.5, description="The cut."
    )


class Hit(BaseModel):
    """These four, and then the record's columns."""

    model_config = ConfigDict(extra="allow")

    rank: int = Field(description="From 1.")
    id: str
    distance: int = Field(description="The Hamming distance between the codes.")
    score: float = Field(description="Higher is closer, and 1 is the most.")


class Hits(BaseModel):
    model_config = _example({"hits": [_HIT]})

    hits: list[Hit] = Field(description="Best first.")
    notes: list[str] = Field([], description=_NOTES)


class Result(Hits):
    error: str | None = Field(None, description="Only if this query was wrong. It has no hits.")


class BatchResults(BaseModel):
    model_config = _example(
        {"results": [{"hits": [_HIT]}, {"hits": [], "error": "Unknown column 'nmae'. …"}]}
    )

    results: list[Result] = Field(description="One for each query, in their order.")


class Upserted(BaseModel):
    model_config = _example({"added": 1, "replaced": 0})

    added: int
    replaced: int
    notes: list[str] = Field([], description=_NOTES)


class Deleted(BaseModel):
    model_config = _example({"deleted": 1})

    deleted: int = Field(description="How many records were erased.")
    notes: list[str] = Field([], description=_NOTES)


_SUMMARY = {"records": 4, "clusters": 3, "expected_precision": 0.97, "expected_recall": 0.99}
_MEMBERS = [
    {
        "id": "007",
        "probability": 0.98,
        "fingerprint": "r6f1c02d9…",
        "record": {"name": "Sony turntable PS-LX350H"},
    },
    {
        "id": "14",
        "probability": 0.98,
        "fingerprint": "r03b7e455…",
        "record": {"name": "Sony Turntable PSLX350H"},
    },
]
_PAIR = {
    "left_id": "007",
    "right_id": "14",
    "left_fingerprint": "r6f1c02d9…",
    "right_fingerprint": "r03b7e455…",
    "left": _MEMBERS[0]["record"],
    "right": _MEMBERS[1]["record"],
}


class Summary(BaseModel):
    model_config = _example({"summary": _SUMMARY})

    summary: dict[str, Any] = Field(description="Counts, what to expect of them, and any doubts.")
    notes: list[str] = Field([], description=_NOTES)


class Member(BaseModel):
    id: str
    probability: float = Field(description="That it belongs to its cluster.")
    fingerprint: str = Field(description="For an answer about it.")
    record: dict[str, Any]


class ListedCluster(BaseModel):
    cluster: int
    size: int
    probability: float = Field(description="That of its least sure record.")
    records: list[Member] = Field(description=f"The first {limits.MAX_LISTED}.")


class ClusterPage(Summary):
    model_config = _example(
        {
            "summary": _SUMMARY,
            "total": 1,
            "clusters": [{"cluster": 1, "size": 2, "probability": 0.98, "records": _MEMBERS}],
        }
    )

    total: int = Field(description="How many clusters there are to list.")
    clusters: list[ListedCluster]


class ShownPair(BaseModel):
    left_id: str
    right_id: str
    left_fingerprint: str = Field(description=_FINGERPRINT)
    right_fingerprint: str
    left: dict[str, Any]
    right: dict[str, Any]


class Question(ShownPair):
    probability: float = Field(description="That they are the same.")


class Questions(Summary):
    model_config = _example({"summary": _SUMMARY, "questions": [_PAIR | {"probability": 0.98}]})

    questions: list[Question] = Field(description="In the order in which to ask them.")


class SavedAnswer(ShownPair):
    same: bool


class AnswerPage(Summary):
    model_config = _example({"summary": _SUMMARY, "total": 1, "answers": [_PAIR | {"same": True}]})

    total: int
    answers: list[SavedAnswer] = Field(description="The latest first.")


class Recognised(Summary):
    model_config = _example({"summary": _SUMMARY, "recognised": [True]})

    recognised: list[bool] = Field(description="For each answer, in their order.")


class Audited(Summary):
    model_config = _example(
        {
            "summary": _SUMMARY,
            "precision": 0.98,
            "precision_interval": [0.93, 0.998],
            "audited": 100,
            "wrong": 2,
        }
    )

    precision: float
    precision_interval: list[float] = Field(description="The ends of the 95% interval.")
    audited: int
    wrong: int


class ExplainedTerm(BaseModel):
    term: str
    left: str | None
    right: str | None
    evidence: float | None = Field(description="In log odds, and null if it settles the pair.")
    note: str | None


class Explanation(Summary):
    model_config = _example(
        {
            "summary": _SUMMARY,
            "terms": [
                {
                    "term": "name",
                    "left": "Sony turntable PS-LX350H",
                    "right": "Sony Turntable PSLX350H",
                    "evidence": 7.2,
                    "note": None,
                }
            ],
        }
    )

    terms: list[ExplainedTerm]


class Partner(BaseModel):
    id: str
    cluster: int | None = Field(description="Null until a kept run of dedupe has seen it.")
    probability: float
    record: dict[str, Any]


class Linked(BaseModel):
    model_config = _example(
        {
            "partner": {
                "id": "007",
                "cluster": 1,
                "probability": 0.98,
                "record": _MEMBERS[0]["record"],
            }
        }
    )

    partner: Partner | None = Field(description="Null if the record is not known.")
    notes: list[str] = Field([], description=_NOTES)


class Working(BaseModel):
    stage: str
    done: int
    total: int | None


class Problem(BaseModel):
    detail: str = Field(description="What was wrong, and what to do.")
