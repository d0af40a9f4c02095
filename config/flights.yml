# Runs as it is, on the bundled flights data: recallwatch evaluate config/flights.yml --as-of 2013-08-01
models:
  flights:
    predictions:
      path: ../monitor/demo/flights_cancelled.parquet
      id: id
      time: ts
      score: score
      label: label
    threshold: 0.0051
    window: 1d
    timezone: America/New_York
    segments: [carrier, origin, daypart]
    floors:
      1: {recall: 0.80}   # 1 is a cancelled flight
