"""From the rows that a reader has understood to the parts of courses.

`gradebook` takes a row for each student, `ledger` a row for each event, and `related` tables that
refer to each other by ids.
"""
