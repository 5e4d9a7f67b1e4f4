"""Who and what a course's files hold, and who of them was counted."""

from dataclasses import asdict, dataclass

import polars as pl

from coursemine.analysis.cohort import Cohort
from coursemine.course.schema import IS_STUDENT


@dataclass(frozen=True)
class Summary:
    course: str | None
    students: int
    people: int
    activities: int
    events: int
    never_active: int | None
    # People by the reason that they do not count: a role, "inactive" or "narrowed".
    left_out: dict[str, int]

    def row(self) -> pl.DataFrame:
        row = {name: [value] for name, value in asdict(self).items() if name != "left_out"}
        return pl.DataFrame(row, schema_overrides={"course": pl.String, "never_active": pl.Int64})


def summary(cohort: Cohort) -> Summary:
    data, records = cohort.data, cohort.records
    people = data.people.with_columns(member=cohort.members, counted=records.counted)
    people = people.filter(pl.col("role") != "stand_in")
    reason = (
        pl.when("counted")
        .then(pl.lit("narrowed"))
        .when(IS_STUDENT)
        .then(pl.lit("inactive"))
        .otherwise(pl.col("role").cast(pl.String))
    )
    left_out = people.filter(~pl.col("member")).group_by(reason.alias("reason")).len()
    logged = records.has_times and any("viewed" in a.tells for a in records.activities.entries)
    return Summary(
        course=data.name,
        students=cohort.n,
        people=people.height,
        activities=len(records.activities.entries),
        events=int(cohort.uses["count"].cast(pl.Int64).sum()),
        never_active=cohort.n - cohort.uses["person"].n_unique() if logged else None,
        left_out=dict(left_out.sort("reason").rows()),
    )
