"""One run of `dedupe`, as the routes of the review show it."""

from collections.abc import Sequence
from typing import Any

import polars as pl
from fastapi import HTTPException

from hashweave.collection import Clusters, Collection
from hashweave.entities.answers import FINGERPRINTS, read_answers
from hashweave.entities.fingerprints import fingerprint
from hashweave.errors import InputError
from hashweave.server.answers import noted
from hashweave.server.limits import MAX_LISTED
from hashweave.tables.csv_output import csv_texts
from hashweave.tables.ids import no_such_id

OUTDATED = "The collection keeps changing, so the latest changes are not yet taken into account."


class DedupeRun:
    def __init__(self, collection: Collection, clusters: Clusters, notes: list[str]) -> None:
        self._collection, self._clusters, self._notes = collection, clusters, notes
        _, *own, cluster, probability = clusters.records.get_columns()
        self._names = [column.name for column in own]
        self._rows = pl.DataFrame([clusters.ids, cluster, probability])
        self._groups = self._rows.group_by("cluster").agg(
            size=pl.len(), probability=pl.col("probability").min()
        )

    def summary(self, notes: Sequence[str] = ()) -> dict[str, Any]:
        return noted({"summary": self._clusters.summary}, [*self._notes, *notes])

    def page(
        self, offset: int, count: int, order: str, id: str | None, text: str | None
    ) -> dict[str, Any]:
        if id is None and text is None:
            first = -pl.col("size").cast(pl.Int64) if order == "size" else pl.col("probability")
            groups = self._groups.filter(pl.col("size") > 1).sort(first, "cluster")
        else:
            ids = pl.DataFrame(
                {"id": [id] if text is None else self._found(text, count)}, {"id": pl.String}
            )
            own = ids.join(self._rows, "id", maintain_order="left").select("cluster")
            groups = own.unique(maintain_order=True).join(
                self._groups, "cluster", maintain_order="left"
            )
            if text is None and groups.is_empty():
                raise HTTPException(404, str(no_such_id(id or "")))
        listed = groups.slice(min(offset, groups.height), count).to_dicts()
        by_name: dict[int, Any] = {group["cluster"]: group | {"records": []} for group in listed}
        members = self._rows.filter(pl.col("cluster").is_in(list(by_name)))
        for id, cluster, probability in members.iter_rows():
            records = by_name[cluster]["records"]
            if len(records) < MAX_LISTED and (record := self._record(id)) is not None:
                mark = fingerprint(list(record.values()))
                records.append(
                    {"id": id, "probability": probability, "fingerprint": mark, "record": record}
                )
        return {"total": groups.height, "clusters": list(by_name.values())}

    def explained(self, left_id: str, right_id: str) -> dict[str, Any]:
        for id in (left_id, right_id):
            if self._record(id) is None:
                raise HTTPException(404, str(no_such_id(id)))
        return {"terms": self._clusters.explain(left_id, right_id).to_dicts()}

    def questions(self, count: int) -> dict[str, Any]:
        return {"questions": self._with_records(self._clusters.questions(count), "probability")}

    def audit(self, count: int) -> dict[str, Any]:
        return {"questions": self._with_records(self._clusters.audit(count), "probability")}

    def audited(self, answers: list[dict[str, Any]]) -> dict[str, Any]:
        return self._clusters.audited(answers or None)

    def answers(self, offset: int, count: int) -> dict[str, Any]:
        latest = self._clusters.answers.reverse()
        listed = self._with_records(latest.slice(min(offset, latest.height), count), "same")
        return {"total": latest.height, "answers": listed}

    def recognised(self, answers: list[dict[str, Any]]) -> dict[str, Any]:
        return {"recognised": list(map(self._clusters._recognises, read_answers(answers or None)))}

    def csv(self, rows: str) -> str:
        frame = getattr(self._clusters, rows)
        return "".join(csv_texts([frame], raw=False))

    def _found(self, text: str, count: int) -> list[str]:
        """The record that has this id, and then the hits."""
        is_id = text in self._collection
        try:
            return [text] * is_id + self._collection.search(text, count)["id"].to_list()
        except InputError:
            if not is_id:
                raise
            return [text]

    def _with_records(self, pairs: pl.DataFrame, verdict: str) -> list[dict[str, Any]]:
        listed = pairs["left_id", "right_id", verdict, *FINGERPRINTS].to_dicts()
        for pair in listed:
            for side in ("left", "right"):
                pair[side] = self._record(pair[f"{side}_id"])
        return [pair for pair in listed if None not in (pair["left"], pair["right"])]

    def _record(self, id: str) -> dict[str, Any] | None:
        """As it is now, so that nothing is shown that was erased while the run went on."""
        try:
            values = list(self._collection.get(id).values())
        except InputError:
            return None
        return dict(zip(self._names, values[len(values) > len(self._names) :], strict=False))
