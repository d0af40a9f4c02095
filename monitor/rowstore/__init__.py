"""The row store: a copy of the sources' checked rows, by day, so that no row has to be read twice.

All rows with one key, predictions and outcomes alike, are kept under one day: the key's home. That is the day of its
first prediction. A day's files therefore hold all that is needed to sort out its repeats and join its labels.
"""
