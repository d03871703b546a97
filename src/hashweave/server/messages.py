"""The bodies of requests and answers, from which the OpenAPI description is made too."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from hashweave.collection import Request
from hashweave.server.limits import MAX_CANDIDATES, MAX_K


def _flat(query: Any) -> Any:
    for value in query.values() if isinstance(query, dict) else ():
        items = value if isinstance(value, list) else [value]
        if any(isinstance(item, list | dict) for item in items):
            raise ValueError("each column takes text, a number or a flat list of those")
    return query


class Options(BaseModel):
    # Strict, so that a misspelt "where" is an error and not a search without a filter.
    model_config = ConfigDict(extra="forbid", strict=True)

    k: int = Field(10, ge=1, le=MAX_K, description="How many hits to give.")
    where: str | None = Field(
        None, description="An SQL expression that hits must pass, such as price < 500."
    )
    rerank: bool | None = Field(
        None, description="Score candidates by their features. By default, where that helps."
    )
    candidates: int | None = Field(
        None, ge=1, le=MAX_CANDIDATES, description="How many of the nearest codes to rerank."
    )
    explain: bool = Field(False, description="Add share.SOURCE: each source's part of the score.")

    def request(self) -> Request:
        return Request(self.k, self.where, self.rerank, self.candidates, self.explain)


class Search(Options):
    query: Annotated[str | dict[str, Any], AfterValidator(_flat)] = Field(
        description="Free text, or an object of values by column.",
        examples=[{"name": "sony turntable"}],
    )


class Similar(Options):
    id: str | int = Field(description="The id of a stored record.", examples=["552"])


class ImageSearch(Options):
    query: Annotated[dict[str, Any], AfterValidator(_flat)] = Field(
        {}, description="Values for other columns, beside the image."
    )
    column: str | None = Field(None, description="The column of images, if there are several.")


class Hit(BaseModel):
    """These four, and then the record's columns."""

    model_config = ConfigDict(extra="allow")

    rank: int = Field(description="From 1.")
    id: str
    distance: int = Field(description="The Hamming distance between the codes.")
    score: float = Field(description="Higher is closer, and 1 is the most.")


class Hits(BaseModel):
    hits: list[Hit] = Field(description="Best first.")
    notes: list[str] = Field([], description="Only if there are any: what of the query was no use.")


class Problem(BaseModel):
    detail: str = Field(description="What was wrong, and what to do.")
