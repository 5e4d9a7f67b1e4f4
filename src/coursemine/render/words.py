"""The headings of columns, the words for coded values, and the explanations of terms."""

from coursemine.language import _, later

# A column's heading and how its values are written. Other columns keep their key as heading.
COLUMNS = {
    "label": (later("Activity"), "text"),
    "activity": (later("Activity"), "text"),
    "course": (later("Course"), "text"),
    "kind": (later("Kind"), "word"),
    "who": (later("Who"), "word"),
    "students": (later("Students"), "count"),
    "people": (later("People"), "count"),
    "activities": (later("Activities"), "count"),
    "events": (later("Actions"), "count"),
    "share": (later("Share"), "percent"),
    "viewed": (later("Viewed"), "count"),
    "attempted": (later("Attempted"), "count"),
    "submitted": (later("Submitted"), "count"),
    "completed": (later("Completed"), "count"),
    "posted": (later("Posted"), "count"),
    "first_try_passed": (later("First try passed"), "count"),
    "first_try_failed": (later("First try failed"), "count"),
    "first_try_unfinished": (later("First try not finished"), "count"),
    "returning": (later("Also the week before"), "count"),
    "week": (later("Week of"), "text"),
    "marked": (later("With a mark"), "count"),
    "absent": (later("Without a mark"), "count"),
    "passed": (later("Passed"), "count"),
    "failed": (later("Failed"), "count"),
    "mean": (later("Mean"), "number"),
    "sd": (later("Spread (SD)"), "number"),
    "min": (later("Lowest"), "number"),
    "max": (later("Highest"), "number"),
    "users": (later("Used by"), "count"),
    "mean_others": (later("Mean of the others"), "number"),
    "difference": (later("Plain difference"), "signed"),
    "adjusted_difference": (later("Adjusted difference"), "signed"),
    "low": (later("Probably from"), "signed"),
    "high": (later("Probably to"), "signed"),
    "local_confidence": (later("Did the one before"), "percent"),
    "local_chance": (later("By chance"), "percent"),
    "global_confidence": (later("Did all before"), "percent"),
    "global_chance": (later("By chance"), "percent"),
    "local_lift": (later("Lift"), "number"),
    "local_cosine": (later("Cosine"), "number"),
    "local_correlation": (later("Correlation"), "number"),
    "step": (later("Step"), "word"),
    "either": (later("In this or the one before"), "count"),
    "left": (later("Left"), "count"),
    "joined": (later("Joined"), "count"),
    "left_core": (later("Left the core group"), "count"),
    "left_core_mean": (later("Their result"), "number"),
    "antecedent": (later("Students who"), "text"),
    "consequent": (later("Also"), "text"),
    "antecedent_count": (later("Out of"), "count"),
    "count": (later("Students"), "count"),
    "support": (later("Support"), "percent"),
    "confidence": (later("Share"), "percent"),
    "cosine": (later("Cosine"), "number"),
    "lift": (later("Lift"), "number"),
    "p_value": (later("p-value"), "chance"),
    "p_adjusted": (later("Corrected p-value"), "chance"),
    "verdict": (later("Verdict"), "word"),
    "stopped": (later("Stopped coming"), "count"),
    "paused": (later("Silent, but may not have left"), "count"),
    "correlation": (later("Correlation"), "number"),
    "remaining": (later("Seen later"), "count"),
    "path": (later("First used in this order"), "text"),
    "from": (later("From"), "text"),
    "to": (later("To"), "text"),
    "file": (later("File"), "text"),
    "rows_read": (later("Rows read"), "count"),
    "rows_used": (later("Rows used"), "count"),
    "left_out": (later("Rows not used"), "text"),
}
_WORDS = {
    "quiz": later("quiz"),
    "assignment": later("assignment"),
    "file": later("file"),
    "page": later("page"),
    "link": later("link"),
    "forum": later("forum"),
    "book": later("book"),
    "folder": later("folder"),
    "label": later("label"),
    "activity": later("activity"),
    "group": later("group"),
    "strong": later("strong"),
    "trend": later("trend"),
    "weak": later("weak"),
    "both": later("Goes together"),
    "cosine_only": later("Common anyway"),
    "lift_only": later("Goes together in a small group"),
    "neither": later("No link"),
    "core_group": later("core group"),
    "pick_and_choose": later("pick and choose"),
    "nearly_everyone": later("no core group beyond chance"),
    "too_few": later("too few to say"),
    "everyone": later("everyone"),
    "none": later("did none"),
    "some": later("did some"),
    "at_least_one": later("did at least one"),
    "all": later("did all"),
    "stayed": later("kept coming"),
    "stopped": later("stopped coming"),
    "paused": later("silent, but may not have left"),
    "never_came": later("never came"),
    "away": later("away for two weeks"),
    "present": later("seen in the last two weeks"),
    "staff": later("staff"),
    "guest": later("guests"),
    "former": later("former students"),
    "visitor": later("people who are not on the course's roster"),
    "inactive": later("students with a suspended or expired enrolment"),
    "other_run": later("students of another class"),
    "unmatched": later("records that match no student"),
    "narrowed": later("students outside the chosen population"),
}
TERMS = {
    "use": (
        later("Use"),
        later(
            "An attempt for a quiz, a submission for an assignment, and a view for anything else. "
            "Where the files show no attempt or submission, having been graded counts as one. "
            "Each student counts once, however often they came back."
        ),
    ),
    "core_group": (
        later("Core group"),
        later(
            "The same students keep doing a series. A step is strong when 80% of an activity's "
            "students did all the earlier ones, and a trend when 70% did and 75% did the one "
            "before. “By chance” is what students choosing at random would give."
        ),
    ),
    "stopped": (
        later("Stopped coming"),
        later(
            "Not seen in the last quarter of the weeks in which the class was active, and silent "
            "for longer than the student's own rhythm explains. Holidays do not count."
        ),
    ),
    "withheld": (
        later("A dash, or “about”"),
        later(
            "A dash: the files cannot tell, or the students are too few. “About”: a report rounds "
            "a mean that would give away a few students' marks beside another. The true mean lies "
            "in the range after it."
        ),
    ),
    "adjusted": (
        later("Adjusted difference"),
        later(
            "Active students use everything and also score higher, so the plain difference "
            "flatters almost every activity. The adjusted one compares an activity's users against "
            "equally active students who used something else instead, were there at the time, and "
            "are in the same groups. It says what goes with "
            "better marks, not what causes them."
        ),
    ),
    "interval": (
        later("Probably from … to, or the interval"),
        later(
            "The range in which the true difference probably lies (95%). If it crosses zero, the "
            "difference may be chance. Among many activities, one in twenty misses zero by luck."
        ),
    ),
    "confidence": (
        later("Share, or confidence"),
        later("Of the students who did the first thing, the share who also did the second."),
    ),
    "verdict": (
        later("Verdict"),
        later(
            "“Goes together”: cosine and lift both pass. “Common anyway”: only cosine passes. "
            "“Goes together in a small group”: only lift passes, with enough students. The papers "
            "keep these three, and discard the rest."
        ),
    ),
    "regularity": (
        later("Regularity"),
        later("How evenly a student's active days spread over the weeks of teaching, from 0 to 1."),
    ),
    "cramming": (
        later("Cramming"),
        later(
            "The share of a student's active days that lie in the week before the exam or a "
            "deadline. Where no such date is known, in the last fifth of the term."
        ),
    ),
    "kept_up": (
        later("Kept up"),
        later("The share done of the work that at least half of their class or group has done."),
    ),
    "itemset": (
        later("Itemset"),
        later("Some things that the same students all have. Their share is called its support."),
    ),
    "graded": (
        later("Low, medium and high"),
        later(
            "These labels overlap, so a student between two of them counts partly for each. That "
            "is why counts are approximate. The paper calls a student's part their membership."
        ),
    ),
    "decision": (
        later("The surest rule"),
        later(
            "The paper calls it the decision: the rule with the lowest entropy among those that "
            "hold for more than half of their students."
        ),
    ),
    "discrimination": (
        later("Discrimination"),
        later(
            "How far those who do well on the other questions also do well on this one, from −1 to "
            "1. Above 0.3 is good, near 0 tells little, and below 0 hints at a wrong key."
        ),
    ),
    "entropy": (
        later("Entropy"),
        later(
            "How uncertain a rule is, from 0 (it always holds) to 1 (it holds for half). "
            "The larger α is, the less its exceptions weigh."
        ),
    ),
    "cosine": (
        later("Cosine"),
        later(
            "How far two groups of students are the same people, from 0 (nobody) to 1 (all). "
            "Students who did neither do not change it. It passes above 0.65."
        ),
    ),
    "lift": (
        later("Lift"),
        later(
            "How many times more common the second thing is among those who did the first than "
            "among everyone. 1 means no link. It passes above 1.05, and is the second opinion "
            "when cosine does not pass."
        ),
    ),
}


def word(code: str) -> str:
    return _(_WORDS[code]) if code in _WORDS else code
