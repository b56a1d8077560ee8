"""The tests that no requirement switches off, by what they need and can't have."""

import re

# Each pattern matches the start of `Class.test[parameters]`.
LACKS = {
    "BigQuery has no arrays of arrays": [r"ArrayTest.test_(array_roundtrip|literal_complex)"],
    "BigQuery stores a NULL array as an empty one": [r"ArrayTest.test_literal_simple"],
    "BigQuery's names can't hold these characters": [
        r"BizarroCharacterTest.\w+\[.*(\(\d\)|\[brack|per % cent)",
        r"DifficultParametersTest.test_round_trip_same_named_column\[.*[/\[.(?]",
        r"QuotedNameArgumentTest",
    ],
    "BigQuery generates no keys": [r"InsertBehaviorTest.test_insert_from_select_autoinc"],
    "BigQuery has no indexes": [r"LongNameBlowoutTest.test_long_convention_name\[ix"],
    "BigQuery has no TIMESTAMP without a zone": [
        r"TimestampMicrosecondsTest.test_(literal|round_trip)"
    ],
    "BigQuery has no CHAR": [r"ComponentReflectionTestExtra.test_string_length_reflection\[CHAR"],
    "BigQuery has no second isolation level": [
        r"IsolationLevelTest.test_dialect_user_setting_is_restored"
    ],
    "The emulator's tables don't tell their columns' defaults": [
        r"ComponentReflectionTestExtra.test_server_defaults"
    ],
    "The emulator fails on a description of NULL": [r"\w*TableDDLTest.test_drop_table_comment"],
    "The emulator doesn't refuse RETURNING": [r"ReturningGuardsTest.test_\w+_single"],
    "The emulator's BIGNUMERIC is (38, 18), and it divides as floats": [
        r"TrueDivTest.test_truediv_divisor\[numeric_(38|tiny|many_decimals-untyped)"
    ],
    "The emulator takes no INTERVAL parameter": [r"\w*IntervalTest.\w+literal_interval"],
}


def reason_to_skip(suite, test):
    for reason, patterns in LACKS.items():
        if any(re.match(pattern, f"{suite}.{test}") for pattern in patterns):
            return reason
    return None
