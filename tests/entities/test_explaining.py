"""Why two rows are joined, the audit, and taking answers back."""

import re

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from scipy.stats import binomtest

import hashweave as hw
from hashweave.collection import CollectionWarning
from hashweave.errors import InputError
from tests.duplicated import duplicated, persons
from tests.entities.test_keeping import together

TABLE, WHO = duplicated(120, 150)


@pytest.fixture(scope="module")
def found():
    return hw.dedupe(TABLE)


def results(found):
    taught = found.answer(found.questions(4).with_columns(same=pl.Series([True, False] * 2)))
    return found, taught, hw.link(TABLE[:100], TABLE[100:]), hw.dedupe(TABLE, same=["city"])


def test_the_terms_add_up_to_the_log_odds(found):
    for result in results(found):
        pairs = result.candidates()
        for pair in pl.concat(
            [pairs.gather_every(60), result.borderline(3)[pairs.columns]]
        ).to_dicts():
            terms = result.explain(pair["left_id"], pair["right_id"])
            assert expit(terms["evidence"].sum()) == pytest.approx(pair["probability"], abs=5e-4)
            assert terms.filter(term="born")["evidence"].item() == pair["evidence.born"]


def test_strangers_are_explained_too_and_the_prior_is_the_share_of_true_pairs(found):
    other = 100 + int((WHO[0] != WHO).argmax())
    terms = found.explain(100, str(other))
    assert terms.filter(term="phone")["left", "right"].row(0) == (
        TABLE["phone"][0],
        TABLE["phone"][other - 100],
    )
    assert terms["evidence"].sum() < -4
    assert "They are apart" in terms["note"][-1]
    share = (WHO[:, None] == WHO)[np.triu_indices(len(WHO), 1)].mean()
    assert expit(terms.filter(term="prior")["evidence"].item()) == pytest.approx(share, rel=0.1)


def test_the_path_follows_the_pairs_that_joined_two_rows():
    chain = [{"left_id": a, "right_id": b, "same": True} for a, b in ((1, 5), (9, 5), (9, 3))]
    note = hw.dedupe(persons(60), answers=chain).explain(3, 1)["note"][-1]
    assert re.sub(r" \(.*?\)", "", note).endswith("by the path 3 → 9 → 5 → 1.")


@pytest.mark.parametrize(
    ("ids", "message"), [((100, 7), "the id '7'"), ((100, "100"), "two records")]
)
def test_wrong_ids_are_named(found, ids, message):
    with pytest.raises(InputError, match=message):
        found.explain(*ids)


def test_an_audit_draws_accepted_pairs_evenly(found):
    accepted = found.pairs["left_id", "right_id"].rows()
    assert found.audit(5).columns == found.questions(1).columns
    assert found.audit(5).equals(found.audit(20)[:5])
    assert sorted(found.audit(10_000)["left_id", "right_id"].rows()) == sorted(accepted)
    drawn = pl.concat([found.audit(20, seed=seed) for seed in range(10)])["left_id", "right_id"]
    assert np.mean([accepted.index(pair) for pair in drawn.rows()]) / len(
        accepted
    ) == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("n_wrong", [0, 7, 40])
def test_the_interval_is_clopper_and_pearsons(found, n_wrong):
    same = ["no"] * n_wrong + ["yes"] * (40 - n_wrong) + ["skip", None]
    measured = found.audited(found.audit(42).with_columns(same=pl.Series(same)))
    assert (measured["precision"], measured["audited"]) == (1 - n_wrong / 40, 40)
    assert measured["precision_interval"] == pytest.approx(
        tuple(binomtest(40 - n_wrong, 40).proportion_ci())
    )


def test_only_accepted_pairs_count_in_an_audit(found):
    refused = (
        found.candidates().filter(~pl.col("accepted"))[:3].select("left_id", "right_id", same=False)
    )
    with pytest.raises(InputError, match="no yes or no for any accepted pair"):
        found.audited(refused)
    with pytest.warns(CollectionWarning, match="3 of the audited pairs are not accepted"):
        assert (
            found.audited(
                pl.concat([refused, found.audit(4).select("left_id", "right_id", same=True)])
            )["precision"]
            == 1
        )


def test_a_withdrawn_answer_leaves_no_trace(found):
    said = found.audit(3).with_columns(same=False)
    answered = found.answer(said)
    assert answered.answers["left_id", "same"].equals(said["left_id", "same"])
    again = answered.answer(answered.answers.with_columns(same=pl.lit("withdraw")))
    assert again.answers.is_empty()
    assert again.candidates().equals(found.candidates())


def test_a_row_that_is_parted_from_its_copy_still_joins_others():
    table = persons(60)
    table = pl.concat([table, table[:1], table[:1].with_columns(pl.col("street") + "d")])
    said = [{"left_id": 1, "right_id": id, "same": False} for id in (61, 62)]
    assert together(hw.dedupe(table, answers=said), 61, 62)


def test_to_split_a_cluster_teaches_no_more_than_one_answer(found):
    largest = found.records["cluster"].mode().min()
    first, *rest = found.records.filter(cluster=largest)["id"]
    said = [{"left_id": first, "right_id": other, "same": False} for other in rest]
    split, one = found.answer(said), found.answer(said[:1])
    assert len(rest) > 2
    assert together(split, *rest)
    assert not together(split, first, rest[-1])
    others = [own.pairs.filter(~pl.col("left_id").is_in([first, *rest])) for own in (split, one)]
    assert others[0].equals(others[1])
