# The demo copies this into a temporary folder, and writes the two sources beside it.
models:
  flights:
    predictions:
      path: predictions/*.parquet
      id: id
      time: ts
      score: score
    outcomes:
      path: outcomes/*.parquet
      id: id
      label: outcome
      time: known_at
    classes: [flew, cancelled]
    positive: cancelled
    threshold: 0.0051
    window: 1d
    timezone: America/New_York
    refresh: 1s
    stale_after: 5d
    labels_complete_after: 5d
    segments: [origin, carrier, daypart]
    floors:
      cancelled: {recall: 0.80}
