"""How benchmarks/linkage.py sets Splink up for each table."""

import splink.comparison_library as cl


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
