"""A wrong key or a shared mistake as a finding, tested over all of a course's quizzes."""

from coursemine.analyses.analysis import RISK, Finding, Told
from coursemine.analyses.questions import sentences
from coursemine.analyses.questions.review import Review, reviews, surest_pairs
from coursemine.cohort.answer_items import answer_item
from coursemine.cohort.answers import Quiz
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.outcomes import Outcome
from coursemine.language import _
from coursemine.render import formats

# A wrong key costs students marks, so it gets most of the risk.
_FOR_KEYS = 0.75
_MOST_KEYS = 2  # where a shared mistake would otherwise be crowded out


def findings(cohort: Cohort, _outcome: Outcome | None) -> list[Finding]:
    found = [review for review in reviews(cohort, "first") if is_a_quiz(review.quiz)]
    keys, pairs = _wrong_keys(cohort, found), _shared_mistakes(cohort, found)
    return [*keys[:_MOST_KEYS], *pairs, *keys[_MOST_KEYS:]]


def is_a_quiz(quiz: Quiz) -> bool:
    """Whether to speak of it unasked. A table's Q1 may be a quiz, a quarter or part of a survey."""
    if not quiz.is_table:
        return quiz.activity.state != "deleted"
    return not quiz.key_is_guessed and all((s.name or "")[:2].isalpha() for s in quiz.slots)


def _wrong_keys(cohort: Cohort, found: list[Review]) -> list[Finding]:
    searched = sum(review.doubts for review in found)
    keys = [
        Finding(
            "question",
            _tell_key,
            [answer_item(cohort.records, review.quiz, figures.question, "wrong")],
            doubt.p_value,
            {"review": review, "figures": figures},
            searched,
        )
        for review in found
        for figures in review.figures
        if (doubt := review.wrong_keys.get(figures.question))
        and doubt.p_value * searched <= _FOR_KEYS * RISK["question"]
    ]
    return sorted(keys, key=lambda finding: finding.p_value or 0)


def _shared_mistakes(cohort: Cohort, found: list[Review]) -> list[Finding]:
    return [
        Finding(
            "question",
            _tell_pair,
            [
                answer_item(cohort.records, review.quiz, mistake.question, "wrong")
                for mistake in (pair.first, pair.second)
            ],
            pair.p_value,
            {"review": review, "pair": pair},
            pair.searched * len(found),
        )
        for review, pair in surest_pairs(found)[:1]
        if pair.risk * len(found) <= (1 - _FOR_KEYS) * RISK["question"]
    ]


def _tell_key(cohort: Cohort, finding: Finding) -> Told:
    review, figures = finding.facts["review"], finding.facts["figures"]
    where = {"question": sentences.named(figures.question), "quiz": formats.name(review.quiz.name)}
    strong, _middle, weak = figures.thirds
    shares = {
        _("Strongest third"): figures.facility_of(strong, cohort.min_group),
        _("Weakest third"): figures.facility_of(weak, cohort.min_group),
        _("All students"): figures.facility,
    }
    return Told(
        _("A question may have the wrong key"),
        formats.sentences(
            _("In {quiz}, {question} may have the wrong key.", **where),
            sentences.wrong_key(review, figures),
        ),
        _("Check which answer is marked right. If it is the wrong one, correct it and regrade."),
        sentences.key_of(review, figures),
        [(name, max(0, s), formats.percent(s)) for name, s in shares.items() if s is not None],
    )


def _tell_pair(_cohort: Cohort, finding: Finding) -> Told:
    pair = finding.facts["pair"]
    counts = {_("Made both"): pair.rule["count"], _("Expected"): pair.expected}
    return Told(
        _("The same students make two mistakes"),
        sentences.shared_mistake(finding.facts["review"], pair),
        _("Look for one wrong idea behind both answers, and take it up in class."),
        "together",
        [(name, count, formats.number(count)) for name, count in counts.items()],
    )
