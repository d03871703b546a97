"""How benchmarks/linkage.py sets Splink up for each table, and runs it."""

import logging
import time

import polars as pl
import splink.comparison_library as cl
from splink import DuckDBAPI, Linker, SettingsCreator, block_on


def clusters_of(name, path):
    """The seconds from the file to clusters at a cut of 0.5, and the clusters at that and 0.95."""
    comparisons, *rules = setups()[name]
    predicting, training, sure = ([block_on(*rule) for rule in own] for own in rules)
    start = time.perf_counter()
    settings = SettingsCreator("dedupe_only", comparisons, predicting, unique_id_column_name="id")
    table = DuckDBAPI().register(pl.read_csv(path, infer_schema=False).to_arrow())
    linker = Linker(table, settings)
    logging.getLogger("splink").setLevel(logging.ERROR)
    linker.training.estimate_probability_two_random_records_match(sure, recall=0.7)
    linker.training.estimate_u_using_random_sampling(max_pairs=1e6, seed=0)
    for rule in training:
        linker.training.estimate_parameters_using_expectation_maximisation(rule)
    predicted, found, times = linker.inference.predict(), [], []
    for cut in (0.5, 0.95):
        clustered = linker.clustering.cluster_pairwise_predictions_at_threshold(predicted, cut)
        found.append(pl.from_arrow(clustered.as_pyarrow_table()).select("id", cluster="cluster_id"))
        times.append(time.perf_counter() - start)
    return times[0], found


def setups():
    """As in Splink's examples for these sets: comparisons, rules to predict, and rules to train."""

    def exact(column):
        return cl.ExactMatch(column).configure(term_frequency_adjustments=True)

    def born(column, **options):
        return cl.DateOfBirthComparison(column, input_is_string=True, **options)

    return {
        "febrl3": (
            [
                cl.NameComparison("given_name"),
                cl.NameComparison("surname"),
                born("date_of_birth", datetime_format="%Y%m%d"),
                cl.DamerauLevenshteinAtThresholds("soc_sec_id", [2]),
                exact("street_number"),
                exact("postcode"),
            ],
            [["soc_sec_id"], ["given_name"], ["surname"], ["date_of_birth"], ["postcode"]],
            [["date_of_birth"], ["postcode"]],
            [["soc_sec_id"], ["given_name", "surname", "date_of_birth"]],
        ),
        "splink_fake_1000": (
            [
                cl.NameComparison("first_name"),
                cl.NameComparison("surname"),
                born("dob"),
                exact("city"),
                cl.EmailComparison("email"),
            ],
            [["first_name"], ["surname"], ["dob"], ["email"]],
            [["first_name", "surname"], ["dob"]],
            [["first_name", "surname"], ["email"]],
        ),
        "people": (
            [
                cl.NameComparison("given"),
                cl.NameComparison("surname"),
                born("born"),
                cl.LevenshteinAtThresholds("street", [1]),
                exact("town"),
                cl.LevenshteinAtThresholds("phone", [1]),
            ],
            [
                ["phone"],
                ["surname", "born"],
                ["given", "born"],
                ["street", "town"],
                ["street", "born"],
                ["given", "surname"],
            ],
            [["phone"], ["surname", "born"]],
            [["phone", "surname"], ["given", "surname", "born"]],
        ),
        "splink_historical_50k": (
            [
                cl.ForenameSurnameComparison(
                    "first_name", "surname", forename_surname_concat_col_name="first_and_surname"
                ),
                born("dob"),
                cl.PostcodeComparison("postcode_fake"),
                exact("birth_place"),
                exact("occupation"),
            ],
            [
                ["substr(first_name, 1, 3)", "substr(surname, 1, 4)"],
                ["surname", "dob"],
                ["first_name", "dob"],
                ["postcode_fake", "first_name"],
                ["postcode_fake", "surname"],
                ["dob", "birth_place"],
                ["substr(postcode_fake, 1, 3)", "dob"],
                ["substr(postcode_fake, 1, 3)", "first_name"],
                ["substr(postcode_fake, 1, 3)", "surname"],
                ["substr(first_name, 1, 2)", "substr(surname, 1, 2)", "substr(dob, 1, 4)"],
            ],
            [["first_name", "surname"], ["dob"]],
            [
                ["first_name", "surname", "dob"],
                ["substr(first_name, 1, 2)", "surname", "substr(postcode_fake, 1, 2)"],
                ["dob", "postcode_fake"],
            ],
        ),
    }
