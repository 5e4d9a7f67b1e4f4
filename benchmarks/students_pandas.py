"""What a researcher would write instead of `coursemine students`, with pandas.

    python -m benchmarks.students_pandas LOG OUTPUT

It reads four columns of a Moodle log, and does less than coursemine: it finds no kinds of student,
knows no groups or deadlines, and tells neither staff from students nor namesakes apart.
"""

import sys

import numpy as np
import pandas as pd

GAP = pd.Timedelta(minutes=30)
HANDING_IN = ["Quiz attempt started", "A submission has been submitted."]
POSTING = ["Post created", "Discussion created"]
NO_USE = "graded|enrolled|Role |created$|updated$"


def students(path):
    kinds = {"Time": "category", "Event context": "category", "Event name": "category"}
    log = pd.read_csv(path, usecols=[*kinds, "User full name"], dtype=kinds)
    log.columns = ["time", "student", "activity", "event"]
    log["student"] = log["student"].astype("category")
    times = pd.to_datetime(log["time"].cat.categories, format="%d/%m/%y, %H:%M:%S")
    log["time"] = times[log["time"].cat.codes]
    log = log[~log["event"].str.contains(NO_USE) | log["event"].isin(POSTING)]
    log = log.sort_values(["student", "time"])

    pause = log["time"].diff()
    starts = (log["student"] != log["student"].shift()) | (pause > GAP)
    log = log.assign(
        starts=starts,
        minutes=pause.dt.total_seconds().where(~starts, 0) / 60,
        posts=log["event"].isin(POSTING),
        day=log["time"].dt.normalize(),
    )
    table = log.groupby("student", observed=True).agg(
        clicks=("time", "size"),
        first_seen=("time", "first"),
        last_seen=("time", "last"),
        posts=("posts", "sum"),
        sessions=("starts", "sum"),
        minutes=("minutes", "sum"),
    )

    days = log[["student", "day"]].drop_duplicates()
    days["week"] = days["day"] - pd.to_timedelta(days["day"].dt.day_of_week, "D")
    weekly = days.groupby(["student", "week"], observed=True).size().unstack(fill_value=0)
    shares = weekly.div(weekly.sum(axis=1), axis=0)
    closing = days["day"].max() - (days["day"].max() - days["day"].min()) / 5
    table["active_days"] = weekly.sum(axis=1)
    table["active_weeks"] = (weekly > 0).sum(axis=1)
    entropy = -(shares * np.log(shares.where(shares > 0, 1))).sum(axis=1)
    table["regularity"] = entropy / np.log(weekly.shape[1])
    table["cramming"] = (days["day"] > closing).groupby(days["student"], observed=True).mean()

    work = log.loc[log["event"].isin(HANDING_IN), ["student", "activity"]].drop_duplicates()
    done_by = work["activity"].value_counts()
    common = done_by.index[done_by >= len(table) / 2]
    done = work[work["activity"].isin(common)].groupby("student", observed=True).size()
    done = done.reindex(table.index, fill_value=0)
    return table.assign(kept_up=done / len(common), missed=len(common) - done)


if __name__ == "__main__":
    students(sys.argv[1]).to_csv(sys.argv[2])
