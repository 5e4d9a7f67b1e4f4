"""The questions that can be asked of a course. Each has a module, and a line in `ANALYSES`.

Commands, pages, the JSON API, the report and the reference all follow from that list. The other
modules here answer questions that are not about one course's class: `who`, `progress`, `question`
and `institution`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from coursemine.analyses.analysis import Analysis

# The summaries stand here, so that `--help` needs to import no analysis.
ANALYSES = {
    "findings": "The few things that stand out beyond chance.",
    "attention": "Who needs attention this week, and why.",
    "students": "A row for each student: their use, habits and marks.",
    "habits": "Whether regular work goes with marks, and the kinds of student.",
    "summary": "Who was counted, who was left out, and which rows were used.",
    "usage": "How many students used each activity.",
    "timeline": "Use by week, and by day and hour.",
    "paths": "The commonest orders in which activities are first used.",
    "forums": "Who posts, who only reads, and which threads got no answer.",
    "core-group": "Whether it is the same students each week.",
    "drop-off": "When students stop coming, and how they fare.",
    "deadlines": "How many handed in on time, late or not at all.",
    "marks": "How the students did on each graded item.",
    "questions": "Which quiz questions work, and which mistakes go together.",
    "impact": "The marks of each activity's users, against the others'.",
    "fuzzy": "Rules for one column, ranked by Rényi's entropy.",
    "advise": "The likeliest outcome for a student, from those who were alike.",
    "rules": "What is used together, judged by cosine and then by lift.",
    "itemsets": "The sets of items that many students have together.",
    "compare": "Two groups, two periods or two runs of a course.",
    "outlook": "What this term's pattern of use went with in an earlier run.",
}


def named(name: str) -> "Analysis":
    found: Analysis = import_module(f"{__name__}.{name.replace('-', '_')}").ANALYSIS
    return found


def listed() -> dict[str, "Analysis"]:
    return {name: named(name) for name in ANALYSES}
