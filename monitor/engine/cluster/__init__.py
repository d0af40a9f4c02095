"""The query on Trino or Spark, which sends back grouped counts and no rows."""
