"""Drivers are optional, so a missing one is answered with what to install."""

from monitor.errors import InputError

_PACKAGES = {
    "postgres": "'psycopg[binary]'",
    "mysql": "'pymysql'",
    "trino": "'trino'",
    "spark": "'pyspark-client'",
    "clickhouse": "'clickhouse-connect'",
    "s3": "'s3fs'",
    "gcs": "'gcsfs'",
    "azure": "'adlfs'",
    "delta": "'deltalake' 'pyroaring'",
    "iceberg": "'pyiceberg'",
}


def missing_extra(place: str, subject: str, extra: str) -> InputError:
    return InputError(
        f"{place}: reading {subject} needs recallwatch's `{extra}` extra. Run: pip install {_PACKAGES[extra]}"
    )
