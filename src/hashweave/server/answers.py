"""Answers as JSON, and each kind of failure as a status with its cause."""

import json
import logging
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from pydantic_core import to_json
from starlette.exceptions import HTTPException

from hashweave.errors import HashweaveError, InputError

_JSON = "application/json"
_log = logging.getLogger("uvicorn.error")


def answer(content: Any, status: int = 200) -> Response:
    return Response(to_json(content, inf_nan_mode="null"), status, media_type=_JSON)


def noted(content: dict[str, Any], notes: Sequence[str]) -> dict[str, Any]:
    return content | {"notes": notes} if notes else content


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    # Escaped to ASCII, for the cause may quote input that is not valid Unicode.
    return Response(json.dumps({"detail": detail}), status, headers, _JSON)


def handle_failures(app: FastAPI) -> None:
    for kind in (HashweaveError, HTTPException, RequestValidationError, ValidationError):
        app.add_exception_handler(kind, _failure)


async def _failure(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return problem(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError | ValidationError):
        return problem(422, _causes(error.errors(), isinstance(error, RequestValidationError)))
    if isinstance(error, InputError):
        return problem(400, str(error))
    # The rest are the server's own troubles, and their messages name its files.
    _log.error("%s", error)
    return problem(503, "The collection cannot answer this now. The server's log says why.")


def _causes(errors: Sequence[Any], skipped: int) -> str:
    """`skipped` is how many parts of each place only say which part of the request it is in."""
    causes = dict.fromkeys(_cause(error, error["loc"][skipped:]) for error in errors)
    return " ".join(list(causes)[:5])


def _cause(error: Mapping[str, Any], parts: Sequence[str | int]) -> str:
    place = "".join(f"[{p}]" if isinstance(p, int) else f".{p[:60]}" for p in parts).lstrip(".")
    match error["type"]:
        case "json_invalid":
            return f"That is not valid JSON: {error['ctx']['error']}."
        case "value_error":
            return f"{place} {error['ctx']['error']}.".lstrip()
        case _ if not place:
            return "Send a JSON object, with the header Content-Type: application/json."
        case "extra_forbidden":
            return f"There is no field {place!r}. GET /docs lists the fields."
        case "missing":
            return f"The field {place!r} is missing. GET /docs has an example."
    return f"{place} is not of the kind that GET /docs describes."
